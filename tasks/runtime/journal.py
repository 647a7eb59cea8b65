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
    times: dict[int, float] = {}
    """When each of those steps was reached, in seconds since 1970."""

    @classmethod
    def read(cls, folder: Location) -> Self:
        try:
            return cls.model_validate_json((folder / "journal.json").read())
        except FileNotFoundError:
            return cls()

    def write(self, folder: Location) -> None:
        (folder / "journal.json").write(self.model_dump_json())

    def add(self, progress: Progress) -> None:
        """Keep the newest losses, and the earlier ones at each multiple of the stride."""
        now, known = progress.step, dict(self.losses)
        # After a resume, some are of later steps.
        kept = {at: own for at, own in known.items() if at < now and at % progress.stride == 0}
        self.losses = [*kept.items(), (now, known.get(now, {}) | dict(progress.losses))]
        self.times = {at: self.times[at] for at in kept if at in self.times} | {now: time.time()}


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
