"""Where everything that derives from real rows is kept."""

import os
import stat
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from synth.errors import InputError
from synth.storage.location import Location

DEPLOYED_HOME = "SYNTH_DEPLOYED_HOME"
"""Set by `synth deploy` for workers with no SYNTH_HOME, whose runs start in a temporary folder."""


class MlflowStore(NamedTuple):
    store: str
    artifacts: str


def home_path() -> Path:
    name = os.environ.get("SYNTH_HOME") or os.environ.get(DEPLOYED_HOME) or ".synth"
    if "://" in name:
        raise InputError(
            "SYNTH_HOME holds databases, so it is local. Set SYNTH_ARTIFACTS to a URI."
        )
    return Path(name).expanduser().resolve()


def home() -> Path:
    """SYNTH_HOME, made if need be, and readable by its owner alone."""
    return _private_folder(home_path())


def artifacts() -> Location:
    """Where splits, checkpoints and models go. Every worker must reach it."""
    location = Location(os.environ.get("SYNTH_ARTIFACTS") or home() / "artifacts")
    if location.is_local:
        _private_folder(Path(location.path))
    return location


def embedded_mlflow() -> MlflowStore:
    return MlflowStore(f"sqlite:///{quote(str(home()))}/mlflow.db", (home() / "mlflow").as_uri())


def _private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & stat.S_ISVTX:  # such as /tmp, which others need
        raise InputError(f"{path} is a shared folder. Keep real rows in a folder of their own.")
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path
