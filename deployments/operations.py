"""The commands that look after releases: history, rollback, up and deploy."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prefect_synth.deployments.options import Out
from synth.errors import InputError
from synth.spec.operations import Pools
from synth.spec.reading import is_spec_file, load_spec
from synth.spec.release import checked_name

if TYPE_CHECKING:
    from synth.release.store import ReleaseFolder

Name = Annotated[str, Argument(help="The table's name, or its YAML spec.")]


def history(name: Name, out: Out = None) -> None:
    """List a table's releases, newest first."""
    folder = _release_folder(name, out)
    pointer = folder.pointer()
    states = dict.fromkeys(pointer.rolled_back, "rolled back") if pointer else {}
    states |= {pointer.release_id: "live"} if pointer else {}
    line = "{:<25}{:<12}{:>12}  {:<16}{}"
    print(line.format("RELEASE", "AS OF", "ROWS", "MODEL", "STATE"))
    for r in reversed(folder.releases()):
        state = states.get(r.release_id, "")
        print(line.format(r.release_id, str(r.as_of), f"{r.rows:,}", r.model, state).rstrip())


def rollback(
    name: Name,
    release_id: Annotated[str | None, Argument(help="[default: the one before]")] = None,
    out: Out = None,
) -> None:
    """Make an earlier release live again, with its model as champion."""
    folder = _release_folder(name, out)
    folder.rollback_target(release_id)  # A mistyped id need not wait for MLflow's import.
    from prefect_synth.tasks.registry import roll_back

    print(f"Release {roll_back(folder, release_id).release_id} is live, and its model is champion.")


def up(
    port: Annotated[
        int, Option(min=1, max=65534, help="Prefect's port; MLflow takes the next.")
    ] = 4200,
    cpu_pool: Annotated[str, Option(help="The work pool for releases.")] = "cpu",
    gpu_pool: Annotated[str, Option(help="The work pool for training.")] = "gpu",
) -> None:
    """Run Prefect, two workers and MLflow, until Ctrl-C."""
    pools = Pools.parse({"cpu": cpu_pool, "gpu": gpu_pool})
    from prefect_synth.deployments.stack import run_stack

    run_stack(port, pools)


def deploy(specs: Annotated[list[str], Argument(metavar="SPEC.yaml...")]) -> None:
    """Register specs with Prefect, with their schedules."""
    if others := [path for path in specs if not is_spec_file(path)]:
        raise InputError(f"{others[0]} is not a .yaml spec. `synth init` drafts one.")
    loaded = [load_spec(path) for path in specs]
    names = [spec.name for spec in loaded]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two specs are named {twice[0]!r}. Give each a name of its own.")
    from prefect_synth.deployments.servers import prefect_api

    with prefect_api() as page:
        from prefect_synth.deployments.registering import register

        for spec in loaded:
            register(spec)
            when = f"at {spec.schedule.cron} ({spec.schedule.timezone})" if spec.schedule else None
            print(f"Deployed release/{spec.name}, to run {when or 'on demand'}.")
    print(f"See {page}/deployments" if page else "`synth up` starts the server that runs them.")


def _release_folder(name: str, out: str | None) -> "ReleaseFolder":
    from synth.release.store import ReleaseFolder

    if is_spec_file(name):
        spec = load_spec(name, out=out)
        name, out = spec.name, spec.out
    folder = ReleaseFolder(out or "releases", checked_name(name))
    if not folder.releases():
        raise InputError(f"There are no releases in {folder.location}. Check NAME and --out.")
    return folder
