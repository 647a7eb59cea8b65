"""A table's models in the MLflow registry, where `champion` follows the live release."""

import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow import MlflowException
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec

from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.tracking.record import Record, client
from synth.errors import InputError
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.storage.location import Location

CHAMPION = "champion"
_FOLDER = "synthesizer"


def model_name(table: str) -> str:
    return table.replace(".", "_")  # MLflow allows no dot.


def register(table: str, model: Location, record: Record) -> None:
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
    try:
        store.create_registered_model(model_name(table))
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    if not _version_of(table, record.run_id):
        source = f"{store.get_run(record.run_id).info.artifact_uri}/model"
        store.create_model_version(model_name(table), source, record.run_id)


def set_champion(release: Manifest) -> bool:
    """Give the release's model the alias. False if this MLflow does not have that model."""
    if model := _version_of(release.name, release.mlflow_run_id):
        client().set_registered_model_alias(model.name, CHAMPION, model.version)
    return model is not None


def roll_back(folder: ReleaseFolder, release_id: str | None) -> Manifest:
    """Move the alias, then the pointer: with MLflow away, neither moves."""
    with plain_failures("roll back"), folder.changing():
        target = folder.rollback_target(release_id)
        if not set_champion(target):
            raise InputError(
                f"This MLflow has no model for {target.release_id}. "
                "Set the SYNTH_HOME or MLFLOW_TRACKING_URI that it was released with."
            )
        folder.roll_back(target)
    return target


def download_live_model(releases: ReleaseFolder, folder: str) -> tuple[str, Record]:
    """The live release's model folder, fetched under `folder`, and the record of its run.

    The alias goes by the table's name alone, so a trial release to another folder can hold it.
    """
    if not (live := releases.live()):
        raise InputError(f"{releases.location} has no live release. Publish one first.")
    store, run_id = client(), live.mlflow_run_id
    path = store.download_artifacts(run_id, f"model/artifacts/{_FOLDER}", folder)
    return path, Record(run_id=run_id)


def _version_of(table: str, run_id: str) -> ModelVersion | None:
    versions = client().search_model_versions(f"run_id = '{run_id}'")
    return next((model for model in versions if model.name == model_name(table)), None)
