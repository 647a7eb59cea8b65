"""Choose an earlier release, and make it live. They are two stages, so that a second try of
either does not go back twice."""

import logging
from uuid import UUID

from prefect import get_client
from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.champion import roll_back
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")


@stage("choose the release to go back to")
def choose_target(spec: Spec, release_id: str | None) -> Manifest:
    """The choice becomes the run's parameter, which Retry in the UI would take."""
    target = ReleaseFolder.of(spec).rollback_target(release_id)
    chosen = {"table": spec.name, "release_id": target.release_id}
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), parameters=chosen)
    return target


@stage("roll back")
def move_back(spec: Spec, target: Manifest) -> bool:
    """Says whether it was live before."""
    folder = ReleaseFolder.of(spec)
    was_live = folder.live() == target
    roll_back(folder, target.release_id)
    if warning := target.protection_warning():
        log.warning("%s", warning)
    return was_live
