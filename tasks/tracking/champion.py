"""A release store's name in the MLflow registry, where `champion` follows its live release."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path

from mlflow import MlflowException
from mlflow.entities.model_registry import RegisteredModel

from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.tracking.record import client
from prefect_synth.tasks.tracking.versions import (
    PUBLISHED,
    ROLLED_BACK,
    STATE,
    description,
    tag_version,
)
from synth.errors import InputError
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.storage.location import Location

log = logging.getLogger("synth.release")
CHAMPION = "champion"
_STORE_TAG = "release_store"


def model_name(table: str) -> str:
    return table.replace(".", "_")  # MLflow allows no dot.


def add_version(
    folder: ReleaseFolder, run_id: str, source: str, tags: Mapping[str, str]
) -> tuple[str, str]:
    """Register a run's model for this store, unless it is there. Gives its name and version."""
    name = model_name(folder.location.name)
    if not _is_free_or_own(_registered(name), folder):
        name = f"{name}-{hashlib.sha256(_address(folder).encode()).hexdigest()[:8]}"
        _registered(name)
    versions = client().search_model_versions(f"name = '{name}' AND run_id = '{run_id}'")
    if versions:
        return name, versions[0].version
    said = description(tags[STATE]) if STATE in tags else None
    return name, client().create_model_version(
        name, source, run_id, dict(tags), description=said
    ).version


def set_champion(folder: ReleaseFolder, release: Manifest) -> bool:
    """Give the release's model the alias. False if this MLflow does not have that model."""
    store, run_id = client(), release.mlflow_run_id
    if not (known := store.search_model_versions(f"run_id = '{run_id}'")):
        return False
    name, version = add_version(folder, run_id, str(known[0].source), known[0].tags)
    store.set_registered_model_tag(name, _STORE_TAG, _address(folder))
    store.set_registered_model_alias(name, CHAMPION, version)
    if name != (taken := model_name(folder.location.name)):
        log.warning(
            "Another release store has models:/%s@champion. This one's is models:/%s@champion.",
            taken,
            name,
        )
    return True


def roll_back(folder: ReleaseFolder, release_id: str | None) -> Manifest:
    """Move the alias, then the pointer: with MLflow away, neither moves."""
    with plain_failures("roll back"), folder.changing():
        target = folder.rollback_target(release_id)
        if not set_champion(folder, target):
            raise InputError(
                f"This MLflow has no model for {target.release_id}. "
                "Set the SYNTH_HOME or MLFLOW_TRACKING_URI that it was released with."
            )
        try:
            folder.roll_back(target)
        except Exception:
            if live := folder.live():
                set_champion(folder, live)
            raise
        _mark_rolled_back(folder)
    return target


def _mark_rolled_back(folder: ReleaseFolder) -> None:
    store = client()
    for release in folder.releases():
        state = ROLLED_BACK if folder.is_rolled_back(release) else PUBLISHED
        if state == ROLLED_BACK or release == folder.live():
            for version in store.search_model_versions(f"run_id = '{release.mlflow_run_id}'"):
                tag_version(store, version, {STATE: state})


def _registered(name: str) -> RegisteredModel:
    try:
        return client().create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    return client().get_registered_model(name)


def _is_free_or_own(model: RegisteredModel, folder: ReleaseFolder) -> bool:
    """The first store to publish keeps a name, also when it is moved or mounted elsewhere."""
    holder = model.tags.get(_STORE_TAG)
    if holder == _address(folder) or not (holder or CHAMPION in model.aliases):
        return True
    runs = {version.run_id for version in client().search_model_versions(f"name = '{model.name}'")}
    if runs.isdisjoint(release.mlflow_run_id for release in folder.releases()):
        return False
    # These are the holder's releases. If the holder is still there, they are a copy.
    return not holder or not (Location(holder) / "latest.json").exists()


def _address(folder: ReleaseFolder) -> str:
    location = folder.location
    return str(Path(location.path).resolve()) if location.is_local else str(location)
