"""The grid that a column's numbers lie on, by a noisy vote among grids that its type allows."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from synth.encoding.numbers import SECONDS_A_DAY, NumberFormat
from synth.fitting.noisy.column_budget import ColumnBudget
from synth.fitting.noisy.counts import SIGMAS
from synth.parsing import arrow

COST = 0.05
MAX_DECIMALS = 6
MAX_ZEROS = 4
_STEPS_IN_SECONDS = SECONDS_A_DAY, 3600, 900, 60


def noisy_decimals(column: pa.ChunkedArray, budget: ColumnBudget) -> int | None:
    floats = arrow.plain(column).drop_null().to_numpy()
    floats = floats[np.isfinite(floats) & (floats != 0)]
    most_ticks = 10.0**13 if floats.dtype == np.float64 else 2.0 ** np.finfo(floats.dtype).nmant
    wide = floats.astype(np.float64).clip(-1e15, 1e15)

    def is_rounded(decimals: int) -> np.ndarray:
        rounded = np.round(wide, decimals)
        with np.errstate(over="ignore"):
            is_near = np.isclose(rounded.astype(floats.dtype), floats, rtol=1e-14, atol=0)
        return is_near & (np.abs(wide) * 10**decimals < most_ticks)

    grids = range(MAX_DECIMALS + 1)
    finest = _finest(map(is_rounded, grids), len(grids), len(floats), budget)
    return finest if finest in grids else None


def noisy_step(ticks: np.ndarray, steps: Sequence[int], budget: ColumnBudget) -> int:
    """`steps` fall, and the last is the type's own."""
    if len(steps) == 1:
        return steps[0]
    on_grids = ((ticks % step if step < 2**62 else ticks) == 0 for step in steps[:-1])
    return steps[_finest(on_grids, len(steps) - 1, len(ticks), budget)]


def possible_steps(kind: pa.DataType, form: NumberFormat) -> list[int]:
    """In ticks. A float's decimals are paid for already."""
    unit = form.unit(kind)
    if pa.types.is_date(kind):
        return [int(SECONDS_A_DAY / unit)]
    if arrow.is_time(kind):
        parts = [10**power for power in (9, 6, 3, 0) if 10**power <= 1 / unit]
        return [int(seconds / unit) for seconds in _STEPS_IN_SECONDS] + parts
    if pa.types.is_floating(kind) and form.decimals:
        return [1]
    scale = max(kind.scale, 0) if pa.types.is_decimal(kind) else 0
    return [10**power for power in range(min(scale + MAX_ZEROS, 18), -1, -1)]


def _finest(on_grids: Iterable[np.ndarray], grids: int, rows: int, budget: ColumnBudget) -> int:
    """Each row votes for the first grid that holds it, or else for number `grids`.

    The last with more votes than noise wins. When in doubt that is the finest, since a grid that
    is too coarse loses the values, and one that is too fine only their look.
    """
    votes = np.full(rows, grids)
    for at, is_on in enumerate(on_grids):
        votes[is_on.astype(bool) & (votes == grids)] = at
    told = budget.counts("grids", votes, grids + 1, COST)
    sure = np.flatnonzero(told.counts > SIGMAS * told.deviation)
    return int(sure[-1]) if len(sure) else grids
