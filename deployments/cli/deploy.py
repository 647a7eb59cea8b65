"""`synth deploy`: specs as Prefect deployments."""

from typing import Annotated

from typer import Argument

from synth.errors import InputError
from synth.spec.reading import is_spec_file, load_spec


def deploy(specs: Annotated[list[str], Argument(metavar="SPEC.yaml...")]) -> None:
    """Register specs with Prefect, with their schedules."""
    if others := [path for path in specs if not is_spec_file(path)]:
        raise InputError(f"{others[0]} is not a .yaml spec. `synth init` drafts one.")
    loaded = [load_spec(path) for path in specs]
    names = [spec.name for spec in loaded]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two specs are named {twice[0]!r}. Give each a name of its own.")
    from prefect_synth.deployments.servers.connection import prefect_api

    with prefect_api() as page:
        from prefect_synth.deployments.registering import check_deployable, register
        from synth.release.ledger import Ledger
        from synth.release.store import ReleaseFolder

        for spec in loaded:
            check_deployable(spec)
        for spec in loaded:
            ledger = Ledger(ReleaseFolder(spec.out, spec.name))
            ledger.declare(spec.protection)  # Before any run can start.
            news = register(spec)
            when = f"at {spec.schedule.cron} ({spec.schedule.timezone})" if spec.schedule else None
            print(f"Deployed release/{spec.name}, to run {when or 'on demand'}.", *news, sep="\n  ")
            if spec.protection.epsilon:
                print(ledger.coverage(spec.protection))
    # Prefect sends only its front page to the current UI, and any other path to the older one.
    print(f"See Deployments at {page}" if page else "`synth up` starts the server that runs them.")
