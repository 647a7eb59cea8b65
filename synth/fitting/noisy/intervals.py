"""Where on the number line a column's rare values lie, with no minimum or maximum ever read.

Rows are counted by powers of two, which needs no range. Then each cell that holds more than noise
is cut up and counted again, which also weeds out the empty cells that noise had favoured.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from synth.fitting.noisy.column_budget import ColumnBudget
from synth.privacy.curator import Noisy
from synth.storage.stored import NARROW_LIMIT, as_numbers

OCTAVES_COST = 0.1
FINE_COST = 0.2
ZOOM_COST = 0.12
# A cell with this share of the rows is worth another look, as with a year of timestamps.
CROWDED_SHARE = 0.1
MAX_CUTS = 32
# With declared bounds that span no more powers of two than this, the first count is skipped.
FEW_OCTAVES = 10
SMALLEST_POWER = -40
# The chance that a count finds something where nothing is; the next count is a second test.
FALSE_ALARM = 0.05
_PURPOSE = "ranges"

Number = int | float


@dataclass(frozen=True)
class Interval:
    """About `rows` rows lie in [low, high)."""

    low: Number
    high: Number
    rows: float

    def cut(self, parts: int) -> list[tuple[Number, Number]]:
        low, width = self.low, self.high - self.low
        if isinstance(width, int):
            inner = [low + width * at // parts for at in range(1, parts)]
        else:
            inner = [low + width * at / parts for at in range(1, parts)]
        return list(pairwise(sorted({low, *inner, self.high})))


def noisy_intervals(
    numbers: np.ndarray, low: Number, high: Number, is_declared: bool, budget: ColumnBudget
) -> list[Interval]:
    """Within [low, high), which are whole numbers unless `numbers` are unrounded floats."""
    octaves, rows = _octaves(low, high), budget.rows.counts
    if is_declared and len(octaves) <= FEW_OCTAVES:
        width = high - low
        found = [Interval(a, b, max(rows * (b - a) / width, 1)) for a, b in octaves]
    else:
        told = _counted(numbers, octaves, budget, OCTAVES_COST)
        found = _dense(octaves, told, np.zeros(len(octaves), bool))
    cost = FINE_COST
    while found:
        found = _refined(numbers, found, budget, cost)
        cost, deviation = ZOOM_COST, budget.deviation(ZOOM_COST)
        least = max(CROWDED_SHARE * rows, 10 * deviation)
        if not budget.affords(cost) or not any(s.rows > least and len(s.cut(2)) > 1 for s in found):
            break
    return found


def _octaves(low: Number, high: Number) -> list[tuple[Number, Number]]:
    is_whole = isinstance(low, int)
    top = math.ceil(math.log2(max(abs(low), abs(high), 1)))
    powers = [
        2**at if is_whole else 2.0**at for at in range(0 if is_whole else SMALLEST_POWER, top)
    ]
    marks = [0 * powers[0], *powers, *(-power for power in powers)] if powers else [0]
    return list(pairwise(sorted({low, high, *(mark for mark in marks if low < mark < high)})))


def _refined(
    numbers: np.ndarray, found: list[Interval], budget: ColumnBudget, cost: float
) -> list[Interval]:
    deviation = budget.deviation(cost)
    # More cells follow the shape better, and each adds noise; this balances the two.
    families = [
        one.cut(int(np.clip(round(0.8 * math.sqrt(one.rows / deviation)), 1, MAX_CUTS)))
        for one in found
    ]
    cells = [cell for family in families for cell in family]
    told = _counted(numbers, cells, budget, cost)
    is_vouched, start = np.zeros(len(cells), bool), 0
    for family in families:
        counts = told.counts[start : start + len(family)]
        is_vouched[start + counts.argmax()] = counts.sum() > 3 * deviation * len(family) ** 0.5
        start += len(family)
    return _dense(cells, told, is_vouched)


def _counted(
    numbers: np.ndarray, cells: list[tuple[Number, Number]], budget: ColumnBudget, cost: float
) -> Noisy[np.ndarray]:
    edges = as_numbers([edge for cell in cells for edge in cell])
    if edges.dtype == object and numbers.dtype != object:
        edges = edges.clip(-NARROW_LIMIT, NARROW_LIMIT).astype(np.int64)  # The same, only faster.
    passed = np.searchsorted(edges, numbers, side="right")
    return budget.counts(_PURPOSE, np.where(passed % 2, passed // 2, -1), len(cells), cost)


def _dense(
    cells: list[tuple[Number, Number]], told: Noisy[np.ndarray], is_vouched: np.ndarray
) -> list[Interval]:
    """Cells that stand out from the noise, and runs of fainter ones that adjoin them."""
    height = told.counts / told.deviation
    kept = is_vouched | (height > max(NormalDist().inv_cdf(1 - FALSE_ALARM / len(cells)), 3))
    # A faint run never crosses zero, so a column of amounts does not gain negative ones.
    joins = [before[1] == after[0] != 0 for before, after in pairwise(cells)]
    for at, does_join in enumerate(joins):
        kept[at + 1] |= does_join and kept[at] and height[at + 1] > 1.5
    for at, does_join in reversed(list(enumerate(joins))):
        kept[at] |= does_join and kept[at + 1] and height[at] > 1.5
    return [Interval(*cells[at], float(told.counts[at])) for at in np.flatnonzero(kept)]
