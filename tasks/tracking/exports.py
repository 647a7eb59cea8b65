"""The spec's `export`, as a tag on the live release's run, for a rollback that has no spec."""

from mlflow import MlflowException

from prefect_synth.tasks.tracking.record import client
from synth.release.manifest import Manifest
from synth.spec.export import Export

_TAG = "export"


def noted_export(release: Manifest) -> Export | None:
    text = (_tags(release) or {}).get(_TAG)
    return Export.model_validate_json(text) if text else None


def note_export(release: Manifest, export: Export | None) -> None:
    text, tags = export.model_dump_json(exclude_none=True) if export else "", _tags(release)
    if tags is not None and tags.get(_TAG, "") != text:
        client().set_tag(release.mlflow_run_id, _TAG, text)


def _tags(release: Manifest) -> dict[str, str] | None:
    """None if this MLflow has no such run, or has it in the bin."""
    try:
        run = client().get_run(release.mlflow_run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return run.data.tags if run.info.lifecycle_stage == "active" else None
