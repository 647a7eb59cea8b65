"""Progress, for the Prefect UI and for whoever watches in this process."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import cast
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.runtime import flow_run

UPDATE_SECONDS = 2.0

watcher: ContextVar[Callable[[str, float], None]] = ContextVar(
    "watcher", default=lambda stage, fraction: None
)
"""Told a stage's name and how much of it is done."""


def report(stage: str, fraction: float) -> None:
    """Tasks call this, since Dask pickles a task's globals and cannot pickle `watcher`."""
    watcher.get()(stage, fraction)


def stage_seconds() -> dict[str, float]:
    """The time that this flow run has spent in each stage, in this process."""
    return _seconds_of(flow_run.id)


@lru_cache(maxsize=64)
def _seconds_of(flow_run_id: str | None) -> dict[str, float]:
    return defaultdict(float)


@contextmanager
def under_way(stage: str) -> Iterator[None]:
    """Report a stage's start and its end, and add up its time."""
    report(stage, 0.0)
    started = time.monotonic()
    try:
        yield
    finally:
        stage_seconds()[stage] += time.monotonic() - started
    report(stage, 1.0)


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
