"""A model folder, logged to MLflow and fetched back."""

import logging
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec

from prefect_synth.tasks.tracking.champion import add_version
from prefect_synth.tasks.tracking.record import Record, client
from synth.errors import InputError
from synth.release.store import ReleaseFolder
from synth.storage.location import Location

log = logging.getLogger("synth.release")
_FOLDER = "synthesizer"


def register(folder: ReleaseFolder, model: Location, record: Record, is_flat: bool) -> None:
    """Log the model as a pyfunc, and register it with no alias."""
    store = client()
    # MLflow warns that there is no input example, which would be real rows.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        for file in model.children():
            file.copy_to(Location(scratch) / _FOLDER / file.name)
        parameters = [
            ParamSpec("rows", "long", 1000),
            ParamSpec("seed", "long", -1),
            ParamSpec("where", "string", [], shape=(-1,)),
        ]
        mlflow.pyfunc.save_model(
            f"{scratch}/model",
            python_model=str(
                Path(__file__).with_name("pyfunc.py" if is_flat else "pyfunc_related.py")
            ),
            artifacts={_FOLDER: f"{scratch}/{_FOLDER}"},
            signature=ModelSignature(params=ParamSchema(parameters)),
            pip_requirements=[f"prefect-synth=={version('prefect-synth')}"],
        )
        store.log_artifacts(record.run_id, f"{scratch}/model", "model")
    add_version(folder, record.run_id, f"{store.get_run(record.run_id).info.artifact_uri}/model")


def download_live_model(releases: ReleaseFolder, folder: str) -> tuple[str, Record]:
    """The live release's model folder, fetched under `folder`, and the record of its run."""
    if not (live := releases.live()):
        raise InputError(f"{releases.location} has no live release. Publish one first.")
    if warning := live.protection_warning():
        log.warning("%s", warning)
    store, run_id = client(), live.mlflow_run_id
    path = store.download_artifacts(run_id, f"model/artifacts/{_FOLDER}", folder)
    return path, Record(run_id=run_id)
