"""What became of a release that waited for approval, as tags on its MLflow run."""

from mlflow import MlflowException

from prefect_synth.tasks.tracking.record import Record, client, experiment_id
from synth.release.candidate import Decision
from synth.release.manifest import Manifest, Signature


def is_recorded(release: Manifest) -> bool:
    try:
        client().get_run(release.mlflow_run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
    return True


def note_outcome(release: Manifest, outcome: str, **tags: str) -> None:
    """A run that somebody has put in the bin takes no tags, and holds nothing up."""
    if client().get_run(release.mlflow_run_id).info.lifecycle_stage == "active":
        record = Record(run_id=release.mlflow_run_id)
        record.end("FINISHED", **tags, release_id=release.release_id, outcome=outcome)


def decision_tags(decision: Decision, signature: Signature) -> dict[str, str]:
    when = signature.at.isoformat(timespec="seconds")
    return {"decided_by": signature.by, "decided_at": when, "decision_note": decision.note}


def rejections(table: str, workspace_key: str) -> list[dict[str, str]]:
    """The tags of each rejected release, the newest first."""
    rejected = f"tags.workspace = '{workspace_key}' AND tags.outcome = 'rejected'"
    return [run.data.tags for run in client().search_runs([experiment_id(table)], rejected)]
