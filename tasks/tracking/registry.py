"""A model folder, logged to MLflow and fetched back."""

import tempfile
from pathlib import Path

from prefect_synth.tasks.tracking.champion import add_version
from prefect_synth.tasks.tracking.packaging import DATA, write_package
from prefect_synth.tasks.tracking.record import Record, client
from prefect_synth.tasks.tracking.versions import STATE, UNCHECKED
from synth.release.store import ReleaseFolder
from synth.storage.location import Location
from synth.synthesizer.engine import Engine


def register(folder: ReleaseFolder, model: Location, record: Record, engine: Engine) -> None:
    """Log the model as a pyfunc, and register it with no alias."""
    store = client()
    with tempfile.TemporaryDirectory() as scratch:
        write_package(Path(scratch), engine, record.run_id)
        for file in model.children():
            file.copy_to(Location(scratch) / DATA / file.name)
        store.log_artifacts(record.run_id, scratch, "model")
    source = f"{store.get_run(record.run_id).info.artifact_uri}/model"
    add_version(folder, record.run_id, source, {STATE: UNCHECKED})


def download_model(record: Record, folder: Location) -> Location:
    """Copy a run's model into `folder`, which need not be on this machine."""
    with tempfile.TemporaryDirectory() as scratch:
        path = client().download_artifacts(record.run_id, f"model/{DATA}", scratch)
        for file in Location(path).children():
            file.copy_to(folder / file.name)
    return folder
