"""Which exact values stand out from their neighbours by more than chance."""

import numpy as np
from scipy import special

NEIGHBOURS = 5
FALSE_DISCOVERIES = 0.05
TALL = 5


def stand_out(distinct: np.ndarray, holders: np.ndarray, step: int) -> np.ndarray:
    """Of rising values, those that hold too many of the people within a few steps of the grid.

    Without a grid, chance gives no two people the same number.
    """
    if not step:
        return holders > 1
    is_spike = np.zeros(len(distinct), bool)
    tested = np.flatnonzero(holders > 1)
    first = np.searchsorted(distinct, distinct[tested] - NEIGHBOURS * step)
    past = np.searchsorted(distinct, distinct[tested] + NEIGHBOURS * step, side="right")

    ends = distinct[tested] - distinct[0], distinct[-1] - distinct[tested]
    window = 1 + sum(np.minimum(end // step, NEIGHBOURS).astype(int) for end in ends)

    def around(amounts: np.ndarray) -> np.ndarray:
        running = np.append(0, np.cumsum(amounts))
        return running[past] - running[first] - amounts[tested]

    for _ in ("the tallest", "those that they hid"):
        others, points = around(holders * ~is_spike), window - around(is_spike)
        chances = special.betainc(holders[tested], others + 1, 1 / np.maximum(points, 2))
        is_spike[tested] |= chances <= _max_chance(chances, len(distinct))
    return is_spike


def tallest(holders: np.ndarray, most: int, min_rows: int) -> np.ndarray:
    """Which spikes to keep: the `most` tallest, and all that are far above the threshold."""
    too_low = np.append(-np.sort(-holders), 0)[: most + 1][-1]
    return (holders > too_low) | (holders >= TALL * min_rows)


def _max_chance(chances: np.ndarray, tests: int) -> float:
    """Benjamini and Hochberg's limit, which is laxer in a column that is full of spikes."""
    rising = np.sort(chances)
    limits = FALSE_DISCOVERIES * np.arange(1, len(rising) + 1) / tests
    return float(limits[rising <= limits].max(initial=0))
