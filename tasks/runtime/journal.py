"""How a training is going, kept beside its checkpoint for the release that waits on it."""

from typing import Self

from pydantic import BaseModel

from synth.progress import Progress
from synth.storage.location import Location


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
