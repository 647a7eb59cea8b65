"""The network's size and the length of training, from the size of the table."""

import math
from dataclasses import dataclass
from typing import Self

from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

LEAST_STEPS = 200
PLENTY_OF_ROWS = 10_000


@dataclass(frozen=True)
class Budget:
    width: int
    depth: int
    batch: int
    steps: int
    dropout: float
    plenty: float
    """1, or less for a small table, which gets smoother functions and lower rates."""

    @classmethod
    def of(cls, rows: int, settings: AutoregressiveSettings, run: Run) -> Self:
        # A step this small is bound by latency on a GPU, so a larger batch comes free there.
        most_batch = 256 if run.device == "cpu" else 4096
        batch = min(most_batch, max(rows // 16, min(rows // 2, 32), 1))
        steps = max(LEAST_STEPS, round(6 * math.sqrt(rows)))
        steps = settings.steps or steps
        if run.epochs:
            steps = min(steps, math.ceil(run.epochs * rows / batch))
        is_large = rows > 60_000
        width = settings.width or (48 if is_large else 32)
        depth = 1 + (rows >= 500) + (rows >= 5000)
        dropout, plenty = 0.0 if is_large else 0.1, min(rows / PLENTY_OF_ROWS, 1)
        return cls(width, depth, batch, steps, dropout, plenty)
