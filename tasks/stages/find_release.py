"""Find that a release is published already."""

from mlflow.entities import ViewType

from prefect_synth.tasks.runtime.identity import release_key
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.open_record import close_abandoned
from prefect_synth.tasks.tracking.record import client, experiment_id
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec


@stage("look for the same release")
def find_release(spec: Spec, source: Snapshot, workspace: Workspace) -> Manifest | None:
    """The release of this content, spec and seed, if there is one."""
    close_abandoned(spec, workspace)
    same = f"tags.release_key = '{release_key(spec, source.content)}'"
    runs = client().search_runs([experiment_id(spec.name)], same, ViewType.ALL)
    run_ids = {run.info.run_id for run in runs}
    releases = ReleaseFolder(spec.out, spec.name).releases() if run_ids else []
    return next((release for release in releases if release.mlflow_run_id in run_ids), None)
