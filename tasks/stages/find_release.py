"""Find an earlier run's release of the same source, so that it is not made again."""

import logging

from mlflow.entities import ViewType

from prefect_synth.tasks.runtime.identity import release_key
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.tracking.record import Record, client, experiment_id
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")


@stage("look for the same release")
def find_release(
    spec: Spec, source: Snapshot, workspace: Workspace, fresh: bool
) -> Manifest | None:
    """The release of this content, spec and seed, if there is one and it is whole."""
    _close_abandoned(spec, workspace)
    if fresh:
        return None
    same = f"tags.release_key = '{release_key(spec, source.content)}'"
    runs = client().search_runs([experiment_id(spec.name)], same, ViewType.ALL)
    run_ids = {run.info.run_id for run in runs}
    folder = ReleaseFolder(spec.out, spec.name)
    for release in reversed(folder.releases()):
        if release.mlflow_run_id not in run_ids:
            continue
        # Made again, a release that was rolled back would go live under a new id.
        if folder.is_rolled_back(release) or not (damage := folder.damage(release)):
            return release
        log.warning("Release %s is damaged, and is made again: %s.", release.release_id, damage[0])
        break
    return None


def _close_abandoned(spec: Spec, workspace: Workspace) -> None:
    """This run holds the table, so a record of it that is still open has lost its process."""
    abandoned = f"tags.workspace = '{workspace.key}' AND attributes.status = 'RUNNING'"
    for run in client().search_runs([experiment_id(spec.name)], abandoned):
        Record(run_id=run.info.run_id).end("KILLED", outcome="interrupted")
