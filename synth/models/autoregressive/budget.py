"""The network's size and the length of training, from the size of the table."""

import math
from dataclasses import dataclass
from typing import Self

from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

LEAST_STEPS = 200
GPU_PASSES = 6
REFERENCE_ROWS = 10_000


@dataclass(frozen=True)
class Budget:
    width: int
    depth: int
    batch: int
    steps: int
    dropout: float
    relative_rows: float
    """The rows over REFERENCE_ROWS. Fewer rows get smoother functions and lower rates."""

    @property
    def pace(self) -> float:
        """A factor on the learning rates."""
        return min(self.relative_rows**0.25, 2.0)

    @property
    def decay(self) -> float:
        """Weights forget within about a pass, so they keep only what many rows show."""
        return min(max(1.8 / (self.relative_rows * self.pace), 0.05), 1.2)

    @property
    def smoothing(self) -> float:
        """Added to the power at which a column's fast waves are damped."""
        powers = -math.log10(self.relative_rows)
        return powers if powers > 0 else powers / 5

    @property
    def link_penalty(self) -> float:
        """Nats a row for each unit of a link's weight. It falls as sampling noise does."""
        return 0.007 / math.sqrt(max(self.relative_rows, 1))

    @classmethod
    def of(cls, rows: int, settings: AutoregressiveSettings, run: Run) -> Self:
        steps = settings.steps or max(LEAST_STEPS, round(6 * math.sqrt(rows)))
        batch = min(256, max(rows // 16, min(rows // 2, 32), 1))
        if run.device != "cpu":
            # A larger batch comes free on a GPU, but more passes would only widen the gap.
            batch = max(batch, min(GPU_PASSES * rows // steps, rows // 16, 4096))
        batch = run.as_begun("batch", batch)
        if run.epochs:
            steps = min(steps, math.ceil(run.epochs * rows / batch))
        is_large = rows > 60_000
        width = settings.width or (40 if is_large else 32)
        depth = 1 + sum(rows >= least for least in (500, 5000, 25_000, 60_000))
        return cls(width, depth, batch, steps, 0.0 if is_large else 0.1, rows / REFERENCE_ROWS)
