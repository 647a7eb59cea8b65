"""What a model version says of itself, so that nobody takes a refused one for a published one."""

from collections.abc import Mapping

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

STATE = "state"
UNCHECKED, PUBLISHED, ROLLED_BACK = "unchecked", "published", "rolled back"


def description(state: str) -> str:
    if state == PUBLISHED:
        return "Published: its rows passed the gate."
    return f"DO NOT USE: {state}. This model's rows are not cleared for release."


def tag_version(store: MlflowClient, version: ModelVersion, tags: Mapping[str, str]) -> None:
    changed = {key: value for key, value in tags.items() if version.tags.get(key) != value}
    if STATE in changed:
        store.update_model_version(version.name, version.version, description(changed[STATE]))
    for key, value in changed.items():
        store.set_model_version_tag(version.name, version.version, key, value)
