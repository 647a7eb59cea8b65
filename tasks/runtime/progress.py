"""Progress, for the Prefect UI and for whoever watches in this process."""

import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import cast
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact

UPDATE_SECONDS = 2.0

watcher: ContextVar[Callable[[str, float], None]] = ContextVar(
    "watcher", default=lambda stage, fraction: None
)
"""Told a stage's name and how much of it is done."""


def report(stage: str, fraction: float) -> None:
    """Tasks call this, since Dask pickles a task's globals and cannot pickle `watcher`."""
    watcher.get()(stage, fraction)


class Meter:
    """A long stage's progress bar. A Prefect server that is away does not stop the work."""

    def __init__(self, stage: str) -> None:
        self._stage = stage
        self._artifact = cast(UUID, create_progress_artifact(0, description=stage.capitalize()))
        self._updated_at = time.monotonic()

    def show(self, fraction: float) -> None:
        report(self._stage, fraction)
        if fraction >= 1 or time.monotonic() - self._updated_at > UPDATE_SECONDS:
            with suppress(Exception):
                update_progress_artifact(self._artifact, round(100 * fraction, 1))
            self._updated_at = time.monotonic()
