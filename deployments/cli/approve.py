"""`synth approve`: decide on the release that waits."""

from typing import Annotated

from typer import Argument, Option

from prefect_synth.deployments.cli.options import Name
from prefect_synth.deployments.cli.release import print_places
from prefect_synth.deployments.cli.terminal import console
from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.runtime.home import artifacts
from synth.spec.reading import is_spec_file, load_spec, parse_spec
from synth.spec.release import checked_name
from synth.spec.whole import Spec
from synth.storage.location import Location


def approve(
    name: Name,
    release_id: Annotated[str, Argument(help="The release whose report you have read.")],
    by: Annotated[str, Option(metavar="WHO", help="Your name. It goes into the manifest.")],
    reject: Annotated[bool, Option("--reject", help="Delete it, and publish nothing.")] = False,
    note: Annotated[str, Option(metavar="TEXT", help="It is kept in MLflow alone.")] = "",
    out: Annotated[
        str | None, Option(metavar="DIR", help="The folder of releases. [default: the release's]")
    ] = None,
) -> None:
    """Approve or reject the release that waits."""
    from prefect_synth.deployments.servers.connection import prefect_api
    from synth.release.candidate import Decision

    Decision(by, reject, note)  # A mistake need not wait for the servers.
    with plain_failures("decide on the release"):
        spec = _spec_of(name, release_id, out)
        with prefect_api(meanwhile="prefect_synth.flows.approval") as page:
            from prefect_synth import approve as flow

            published = flow(spec, release_id, by, reject, note)
    if not published:
        console.print(f"Rejected {release_id}. Nothing was published.")
        return
    console.print(f"Approved. Published {published.rows:,} rows as {release_id}.")
    print_places(spec, published, page)


def _spec_of(name: str, release_id: str, out: str | None) -> Spec:
    """The given one, or else the one that the release was made with."""
    from synth.release.candidate import CANDIDATE, CandidateFolder, not_waiting

    given = load_spec(name, out=out) if is_spec_file(name) else None
    name = given.name if given else checked_name(name)
    for table in (artifacts() / "tables").children():
        folder = CandidateFolder(table / CANDIDATE)
        candidate = folder.read() if folder.holds(release_id) else None
        if candidate and candidate.release.name == name:
            return given or parse_spec(candidate.spec).overridden(out=out and str(Location(out)))
    raise not_waiting(release_id)
