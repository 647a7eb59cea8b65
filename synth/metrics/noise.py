"""How far sampling noise alone moves a figure, at the sizes of the tables at hand."""

import math

import numpy as np
from scipy import special, stats

from synth.metrics.figures import Figure

FALSE_ALARM = 0.002
"""The chance that fresh real rows go past a bound, for one kind of check over the whole table."""
SIGMAS = float(stats.norm.isf(FALSE_ALARM))
SIGMAS_95 = float(stats.norm.isf(0.025))
LEARNED_ODDS = 1.5
"""A sound model meets what it was trained on somewhat more readily than what it never saw."""


def sigmas(tests: int) -> float:
    """The standard deviations that none of so many figures passes by chance."""
    return -float(special.ndtri(FALSE_ALARM / tests))


def most_by_chance(seen: float, ratio: float, tests: int = 1) -> float:
    """The most events in a second subset, `ratio` times the first, if the first held `seen`.

    Under Jeffreys' prior on a Poisson rate, the second count is negative binomial.
    """
    return float(stats.nbinom.isf(FALSE_ALARM / tests, seen + 0.5, 1 / (1 + ratio)))


def fewest_by_chance(seen: np.ndarray, ratio: float, tests: int = 1) -> np.ndarray:
    """The lower counterpart of `most_by_chance`, for several counts at once."""
    return stats.nbinom.ppf(FALSE_ALARM / tests, seen + 0.5, 1 / (1 + ratio))


def wilson(share: float, rows: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    pull = SIGMAS_95**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def most_share(
    seen: float, seen_rows: float, rows: float, tests: int = 1, odds: float = 1
) -> float:
    """The largest share of `rows`, at `odds` times the odds of the share `seen` in other rows."""
    rate = (seen * seen_rows + 3 / 8) / (seen_rows + 3 / 4)
    # On the arcsine scale a share's variance is 1 / 4n wherever the share lies.
    angle = math.asin(math.sqrt(odds * rate / (odds * rate + 1 - rate)))
    angle += sigmas(tests) / 2 * math.sqrt(1 / rows + 1 / seen_rows)
    return math.sin(min(angle, math.pi / 2)) ** 2


def share_beside(
    hits: np.ndarray, real_hits: np.ndarray, tests: int = 1, odds: float = 1
) -> Figure:
    """The mean of `hits`, with the most that it reaches at `odds` times those of `real_hits`."""
    share, real = float(hits.mean()), float(real_hits.mean())
    chance = most_share(real, len(real_hits), len(hits), tests, odds)
    return Figure(value=share, real=real, chance=chance, interval=wilson(share, len(hits)))


def design_effect(values: np.ndarray, people: np.ndarray | None) -> float:
    """How many times the variance of a mean grows because one person's rows are alike."""
    if people is None:
        return 1.0
    residuals = values - values.mean(dtype=float)
    by_person = np.bincount(people, residuals)
    return max(1.0, float(by_person @ by_person / (residuals @ residuals or 1)))


def design_effects(codes: np.ndarray, size: int, people: np.ndarray | None) -> np.ndarray:
    """The `design_effect` of the share of each of `size` codes."""
    if people is None:
        return np.ones(size)
    cells, held = np.unique(people.astype(np.int64) * size + codes, return_counts=True)
    counts, rows = np.bincount(codes, minlength=size), np.bincount(people)
    shares = counts / len(codes)
    # The sum over people of (held - share * rows)^2, from only the codes that each of them holds.
    excess = held * (held - 2 * shares[cells % size] * rows[cells // size])
    squares = np.bincount(cells % size, excess, size) + shares**2 * (rows @ rows)
    return np.maximum(1.0, squares / np.maximum(counts * (1 - shares), 1e-3))


def lost_share(
    real: np.ndarray, kept: np.ndarray, people: np.ndarray | None, tests: int, least: float = 0
) -> Figure | None:
    """The share of the mean of the holdout's scores, `real`, that the mean of `kept` lacks.

    `people` are the holdout's. Its mean counts as at least `least`. None if that mean does not
    stand clear of noise.
    """
    whole = real.mean(dtype=float)
    spread = real.std(dtype=float) * np.sqrt(
        design_effect(real, people) / len(real) + 1 / len(kept)
    )
    noise = sigmas(tests) * spread
    if whole <= max(noise, 1e-9):
        return None
    lost, scale = np.clip(whole - kept.mean(dtype=float), 0, whole), max(whole, least)
    return Figure(value=lost / scale, real=0.0, chance=noise / scale)


def auc(positives: np.ndarray, negatives: np.ndarray, rows_each: float = 1) -> Figure:
    """The area under the ROC curve, with Hanley and McNeil's interval.

    `rows_each` is how many of the scores belong to one person, and so count as one.
    """
    m, n = len(positives), len(negatives)
    ranks = stats.rankdata(np.concatenate([positives, negatives]))
    area = float((ranks[:m].mean() - (m + 1) / 2) / n)

    def deviation(a: float) -> float:
        spread = (m - 1) * (a / (2 - a) - a * a) + (n - 1) * (2 * a * a / (1 + a) - a * a)
        return math.sqrt(max(0.0, a * (1 - a) + spread) * rows_each / (m * n))

    reach = SIGMAS_95 * deviation(area)
    return Figure(
        value=area,
        real=0.5,
        chance=min(1.0, 0.5 + SIGMAS * deviation(0.5)),
        interval=(max(0.0, area - reach), min(1.0, area + reach)),
    )
