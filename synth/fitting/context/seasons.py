"""Find how many rows back a history's numbers resemble themselves, as a shop's do each week."""

from collections.abc import Mapping

import numpy as np

from synth.fitting.context.real_rows import RealRows

MAX_KEYS = 4
MAX_SEASONS = 4
LONGEST = 31
MAX_ROWS = 20_000
# A look back must explain this much of what is left, in at least so many rows.
MIN_GAIN = 0.01
MIN_ROWS = 2000


def find_seasons(real: RealRows, codes: Mapping[str, np.ndarray]) -> dict[str, list[int]]:
    """For some of the ordered keys whose `codes` are given, the steps back that tell most."""
    rows = np.flatnonzero((real.places > 1) & (real.owners >= 0))
    if not real.fitted.order or len(rows) < MIN_ROWS:
        return {}
    rows = rows[:: len(rows) // MAX_ROWS + 1]
    found = [(key, _steps_back(own.astype(float), real.places, rows)) for key, own in codes.items()]
    return dict([(key, steps) for key, steps in found if steps][:MAX_KEYS])


def _steps_back(ranks: np.ndarray, places: np.ndarray, rows: np.ndarray) -> list[int]:
    """Chosen one by one by least squares, beside the row before and the mean so far."""
    sums = np.cumsum(ranks) - ranks
    means = (sums[rows] - sums[rows - places[rows]]) / places[rows]
    earlier = {
        step: np.where(places[rows] >= step, ranks[np.maximum(rows - step, 0)], means)
        for step in range(1, min(LONGEST, places.max()) + 1)
    }

    def left(steps: list[int]) -> float:
        known = np.column_stack([np.ones(len(rows)), means, *(earlier[step] for step in steps)])
        weights = np.linalg.lstsq(known.T @ known, known.T @ ranks[rows])[0]
        return float(np.mean(np.square(ranks[rows] - known @ weights)))

    chosen = [1]
    while len(chosen) <= MAX_SEASONS:
        best = min(earlier, key=lambda step: left([*chosen, step]))
        if left([*chosen, best]) >= (1 - MIN_GAIN) * left(chosen) - 1e-6:
            break
        chosen.append(best)
    return sorted(chosen[1:])
