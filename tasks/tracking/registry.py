"""A model folder, logged to MLflow and fetched back."""

import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec

from prefect_synth.tasks.tracking.champion import add_version
from prefect_synth.tasks.tracking.record import Record, client
from synth.release.store import ReleaseFolder
from synth.storage.location import Location

_FOLDER = "synthesizer"


def register(folder: ReleaseFolder, model: Location, record: Record) -> None:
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
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={_FOLDER: f"{scratch}/{_FOLDER}"},
            signature=ModelSignature(params=ParamSchema(parameters)),
            pip_requirements=[f"prefect-synth=={version('prefect-synth')}"],
        )
        store.log_artifacts(record.run_id, f"{scratch}/model", "model")
    add_version(folder, record.run_id, f"{store.get_run(record.run_id).info.artifact_uri}/model")


def download_model(record: Record, folder: Location) -> Location:
    """Copy a run's model into `folder`, which need not be on this machine."""
    with tempfile.TemporaryDirectory() as scratch:
        path = client().download_artifacts(record.run_id, f"model/artifacts/{_FOLDER}", scratch)
        for file in Location(path).children():
            file.copy_to(folder / file.name)
    return folder
