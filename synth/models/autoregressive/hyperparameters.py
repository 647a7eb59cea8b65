"""The network's size and the length of training, from the size of the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

MIN_STEPS = 200
GPU_PASSES = 6
REFERENCE_ROWS = 10_000
LARGE_ROWS = 60_000
BATCH, MAX_STRIDE = 256, 2
# With fewer rows, longer training only widens the gap.
MIN_ROWS_TO_GO_ON = 20_000
# What a table of few columns may spend: columns times the width squared, and columns times steps.
WIDTH_ALLOWANCE, STEP_ALLOWANCE = 50_000, 70_000
MIN_GAIN = 0.01
# A context holds all earlier measures at once, and they blur unless each has a few units.
UNITS_A_MEASURE, MIN_MEASURE_TOKENS = 4, 50
MAX_WIDTH, MAX_WIDTH_ALLOWANCE = 128, 500_000
# A wider network tells more of who trained it, unless it has the rows to match.
ROWS_A_UNIT = 1900


@dataclass(frozen=True)
class Hyperparameters:
    width: int
    depth: int
    batch: int
    steps: int
    dropout: float
    relative_rows: float
    """The rows over REFERENCE_ROWS. Fewer rows get smoother functions and lower rates."""
    max_steps: int
    min_gain: float = MIN_GAIN
    """The steps double, up to max_steps, while a doubling lowers the loss by this share."""
    stride: float = 1.0
    """How many batches of BATCH rows one step stands for."""

    @property
    def pace(self) -> float:
        """A factor on the learning rates."""
        return min(self.relative_rows**0.25, 2.0) * math.sqrt(self.stride)

    @property
    def decay(self) -> float:
        """Weights forget within about a pass, so they keep only what many rows show."""
        most = 1.2 * math.sqrt(self.stride)
        return min(max(1.8 * self.stride / (self.relative_rows * self.pace), 0.05), most)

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
    def _by_rows(cls, rows: int, settings: AutoregressiveSettings, run: Run, stride: float) -> Self:
        steps = settings.steps or max(MIN_STEPS, round(6 * math.sqrt(rows) / stride))
        batch = min(int(BATCH * stride), max(rows // 16, min(rows // 2, 32), 1))
        if run.device != "cpu":
            # A larger batch comes free on a GPU, but more passes would only widen the gap.
            batch = max(batch, min(GPU_PASSES * rows // steps, rows // 16, 4096))
        batch = run.as_begun("batch", batch)
        if run.epochs:
            steps = min(steps, math.ceil(run.epochs * rows / batch))
        is_large = rows > LARGE_ROWS
        width = settings.width or (40 if is_large else 32)
        depth = 1 + sum(rows >= least for least in (500, 5000, 25_000, LARGE_ROWS))
        dropout = 0.0 if is_large else 0.1
        return cls(width, depth, batch, steps, dropout, rows / REFERENCE_ROWS, steps, stride=stride)

    @classmethod
    def of(
        cls,
        rows: int,
        spans: Sequence[Span],
        settings: AutoregressiveSettings,
        run: Run,
        has_context: bool = False,
    ) -> Self:
        """A large table gets a wider network, and few columns leave time for more steps."""
        is_length_set = settings.steps or run.epochs or settings.effort > 1
        # Half of a narrow network's step is spent whatever the batch, so its batches are larger.
        is_narrow = rows <= LARGE_ROWS and not has_context and not is_length_set
        stride = min(max(rows // 16 / BATCH, 1), MAX_STRIDE) if is_narrow else 1
        hyperparameters = cls._by_rows(rows, settings, run, stride)
        if rows > LARGE_ROWS and not settings.width:
            hyperparameters = replace(
                hyperparameters, width=max(hyperparameters.width, _large_width(rows, spans))
            )
        if rows < MIN_ROWS_TO_GO_ON or settings.steps:
            return hyperparameters
        afforded = min(
            max(STEP_ALLOWANCE // len(spans), hyperparameters.steps), 4 * hyperparameters.steps
        )
        ceiling = math.ceil(run.epochs * rows / hyperparameters.batch) if run.epochs else math.inf
        max_steps = int(min(afforded * settings.effort, ceiling))
        return replace(hyperparameters, max_steps=max_steps, min_gain=MIN_GAIN / settings.effort)


def is_a_measure(span: Span) -> bool:
    return span.positions is not None and span.size >= MIN_MEASURE_TOKENS


def _large_width(rows: int, spans: Sequence[Span]) -> int:
    """What comes cheaply, or what the measures need, as far as the rows and the time allow."""
    cheap = min(math.sqrt(WIDTH_ALLOWANCE / len(spans)), 64)
    measures = sum(map(is_a_measure, spans))
    most = min(rows / ROWS_A_UNIT, math.sqrt(MAX_WIDTH_ALLOWANCE / len(spans)), MAX_WIDTH)
    return 8 * round(max(cheap, min(UNITS_A_MEASURE * measures, most)) / 8)
