"""How a training is going, kept beside its checkpoint for the release that waits on it."""

import time
from collections.abc import Callable
from typing import Self

from pydantic import BaseModel

from prefect_synth.tasks.runtime.progress import UPDATE_SECONDS, Meter
from synth.progress import Progress
from synth.storage.location import Location

TRAIN = "train the model"


class Journal(BaseModel):
    device: str = "cpu"
    fraction: float = 0.0
    losses: list[tuple[int, dict[str, float]]] = []

    @classmethod
    def read(cls, folder: Location) -> Self:
        try:
            return cls.model_validate_json((folder / "journal.json").read())
        except FileNotFoundError:
            return cls()

    def write(self, folder: Location) -> None:
        (folder / "journal.json").write(self.model_dump_json())

    def add(self, progress: Progress) -> None:
        """Keep the newest losses, and earlier ones 1% of their steps apart: hundreds in all."""
        points = [point for point in self.losses if point[0] <= progress.step]  # after a resume
        values = dict(progress.losses)
        if points and points[-1][0] == progress.step:
            values = points.pop()[1] | values
        elif len(points) > 1 and points[-1][0] < 1.01 * points[-2][0]:
            points.pop()
        self.losses = [*points, (progress.step, values)]


class Reporter:
    """Shows a training's progress and keeps its journal. `check_wanted` raises to stop it."""

    def __init__(
        self, folder: Location, device: str, check_wanted: Callable[[], None] = lambda: None
    ) -> None:
        self._folder, self._check_wanted = folder, check_wanted
        self._journal = Journal.read(folder).model_copy(update={"device": device})
        self._meter = Meter(TRAIN)
        self._flushed_at = time.monotonic()

    def report(self, progress: Progress) -> None:
        self._journal.add(progress)
        self._meter.show(progress.fraction)
        if time.monotonic() - self._flushed_at > UPDATE_SECONDS:
            self._check_wanted()
            self.flush(progress.fraction)

    def flush(self, fraction: float) -> None:
        self._journal.fraction = fraction
        self._journal.write(self._folder)
        self._meter.show(fraction)
        self._flushed_at = time.monotonic()
