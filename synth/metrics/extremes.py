"""How far past the largest real value fresh real values may lie.

Values are scaled to run from 0 to 1, with a few people's extremes beyond each end. A tail's
*heaviness* is its Pareto exponent h: a value k times as rare is k^h times as large.
"""

import numpy as np
from scipy import special

MIN_EXTREMES = 10
LONGEST_ODDS = 10_000
MAX_HEAVINESS = 2


def reaches(real: np.ndarray, count: int, ratio: float) -> np.ndarray:
    """Bounds on the `count` largest values, largest first, of `ratio` times as many fresh rows."""
    # The r-th largest passes a level only if r values do, which is far less likely than one.
    expected = special.gammaincinv(np.arange(1, count + 1), 1 / LONGEST_ODDS)
    rarity = max(1, ratio) * np.minimum(MIN_EXTREMES / expected, LONGEST_ODDS)
    seen = max(real.max(), rarity.max(initial=1) ** _heaviness_of_extremes(real))
    return 2 * np.maximum(seen, rarity ** _heaviness_of_body(real))


def _heaviness_of_extremes(real: np.ndarray) -> float:
    """Hill's estimate."""
    extremes = real[real > 1]
    return min(np.log(extremes).sum() / max(MIN_EXTREMES, len(extremes)), MAX_HEAVINESS)


def _heaviness_of_body(real: np.ndarray) -> float:
    """That of the Pareto distribution whose extremes start as many mean deviations out.

    A count of bytes may end in a run of equal values, in which Hill's estimate sees no tail,
    although a few rows in a thousand hold most of its sum.
    """
    body, share = real.clip(0, 1), MIN_EXTREMES / len(real)
    median = np.median(body)
    h = np.linspace(0.01, MAX_HEAVINESS - 0.01, 100)
    deviations = share ** (1 - h) + (2**h - share ** (1 - h) - 1) / (1 - h)
    distances = (share**-h - 2**h) / deviations
    return float(np.interp((1 - median) / np.abs(body - median).mean(), distances, h))
