"""Hold a table for one run at a time."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.runtime.home import artifacts
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace, table_key
from synth.errors import InputError
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.storage.lock import locked

log = logging.getLogger("synth.release")


@contextmanager
def claimed(spec: Spec) -> Iterator[Workspace]:
    """Wait for other runs of the table, clear what killed ones left, and leave no rows behind."""
    with ExitStack() as held:

        @stage("claim the table")
        def claim() -> Workspace:
            held.close()  # A retry must not wait for its own first try.
            folder = folder_of(spec)
            held.enter_context(locked(folder / "lock"))
            for leftover in (folder / "rows").children():
                leftover.remove()
                _mark_crashed(leftover.name)
            return Workspace(folder=str(folder), run_id=str(flow_run.id))

        workspace = claim()
        try:
            yield workspace
        finally:
            with plain_failures("delete the run's real rows"):
                workspace.rows.remove()


def folder_of(spec: Spec) -> Location:
    releases, private = ReleaseFolder(spec.out, spec.name).location, artifacts()
    if Path(private.uri).is_relative_to(releases.uri):
        raise InputError(f"{private} holds real rows, so move it out of {releases}.")
    if Path(private.uri).is_relative_to(Location(spec.out).uri):
        log.warning("%s holds real rows. Hand out %s, not the folder above.", private, releases)
    return private / "tables" / table_key(spec)


def _mark_crashed(run_id: str) -> None:
    """A run that was killed with no worker over it would say Running for ever."""
    with get_client(sync_client=True) as client, suppress(ObjectNotFound, ValueError):
        state = client.read_flow_run(UUID(run_id)).state
        if state and state.is_running() and run_id != flow_run.id:
            crashed: Any = Crashed(message="Its process died. A later run cleared what it left.")
            client.set_flow_run_state(UUID(run_id), crashed, force=True)
