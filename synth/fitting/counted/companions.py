"""Find the column that a column of very many values predicts best."""

import numpy as np

from synth.columns.values import Frame, Values
from synth.encoding.histogram import Histogram

MAX_COMPANION_LEVELS = 150
MAX_COMPANIONS = 40
MIN_TRIAL_ROWS = 10_000


def companion_labels(
    values: Values, histogram: Histogram, is_ordered: bool, companions: Frame
) -> np.ndarray | None:
    """For each cell, the usual value of the column that this one predicts best.

    Values that must share a token then agree on that column, so the dependence survives. Numbers
    leave their own order only for a column that they all but determine.
    """
    present = np.flatnonzero(values.present)
    rows = present[:: len(present) // max(MIN_TRIAL_ROWS, 10 * histogram.first_state) + 1]
    cells = histogram.nearest_cells(values[rows])
    best, best_gain = None, 0.2
    for companion in list(companions.values())[:MAX_COMPANIONS]:
        levels = _levels(companion[rows])
        usual = _usual(cells[::2], levels[::2], histogram.first_state)
        hits = np.mean(usual[cells[1::2]] == levels[1::2])
        gain = hits - np.bincount(levels).max() / len(levels)
        if gain > best_gain and (hits > 0.95 or not is_ordered):
            best, best_gain = companion, gain
    if best is None:
        return None
    cells = histogram.nearest_cells(values[present])
    return _usual(cells, _levels(best[present]), histogram.first_state)


def _levels(values: Values) -> np.ndarray:
    return np.unique(values.numbers, return_inverse=True)[1]


def _usual(cells: np.ndarray, levels: np.ndarray, size: int) -> np.ndarray:
    width = levels.max() + 1
    pairs, counts = np.unique(cells * width + levels, return_counts=True)
    usual = np.zeros(size, int)
    # The commonest pair of each cell is written last, and so stays.
    rising = pairs[np.argsort(counts, kind="stable")]
    usual[rising // width] = rising % width
    return usual
