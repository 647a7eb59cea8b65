"""A number's mean, and so its sum, and how many rows lie in its tails."""

import math
from collections.abc import Iterator

import numpy as np

from synth.columns.people import People
from synth.fitting.weights import row_weights
from synth.metrics.extremes import MIN_EXTREMES, reaches
from synth.metrics.figures import Figure
from synth.metrics.inputs import Inputs
from synth.metrics.noise import design_effect, fewest_by_chance, most_by_chance, sigmas
from synth.metrics.values import Reader

TAILS = (0.05, 0.01, 0.002, 0.0)
"""The shares of train that lie beyond each cut. The last cut is train's own extreme."""
MIN_TAIL = 0.001
"""A surplus in a tail is measured against at least this share of the rows."""


class Totals:
    """One column's finite values."""

    def __init__(self, reader: Reader, inputs: Inputs) -> None:
        owned, min_rows = inputs.whole, inputs.decisions.min_rows
        # Drawn in far enough that their squares can be summed.
        columns = [reader.numbers(table).clip(-1e100, 1e100) for table in owned.tables]
        rows = np.flatnonzero(np.isfinite(columns[0]))
        rows = rows[np.argsort(columns[0][rows])]
        self._train = columns[0][rows]
        self._holdout, self._synthetic = (own[np.isfinite(own)] for own in columns[1:])
        people = inputs.sources_of(reader.name, owned)
        self._people = None if people is None else people[rows]
        self._weights = None if owned.train is None else row_weights(owned.train, min_rows)[rows]
        self._min_rows, self._tests = min_rows, inputs.width
        # Protection clips a few people at each end, and a stored range may blur as many again.
        self._ends = _inner_ends(self._train, self._people, max(2 * min_rows, MIN_EXTREMES))

    def mean(self) -> Figure | None:
        """gap / (gap + the mean deviation), with the extremes of all tables drawn in."""
        if self._ends is None or not len(self._synthetic) or not len(self._holdout):
            return None
        ends = self._ends
        train = self._train.clip(*ends)
        scale = np.abs(train - train[len(train) // 2]).mean()
        # A model may count the rows of the heaviest people for less.
        means = sorted([train.mean(), np.average(train, weights=self._weights)])

        def error(values: np.ndarray) -> float:
            mean = values.clip(*ends).mean()
            return abs(mean - np.clip(mean, *means))

        variance = train.var() * design_effect(train, self._people)
        noise = math.sqrt(variance * (1 / len(train) + 1 / len(self._synthetic)))
        # The holdout's far values are left out, since its figure would give one person's away.
        made = error(self._synthetic) + self._beyond_reach(self._synthetic)
        gaps = made, error(self._holdout), sigmas(2 * self._tests) * noise
        value, real, chance = (gap / (gap + scale) for gap in gaps)
        return Figure(value=value, real=real, chance=chance)

    def tails(self) -> Figure | None:
        """In the worst tail, the share of its rows that is missing, or that is too many."""
        if self._ends is None or not len(self._synthetic) or not len(self._holdout):
            return None
        figures = [f for side in (1, -1) for share in TAILS for f in self._tail(side, share)]
        return max(figures, key=lambda figure: figure.excess)

    def _tail(self, side: int, share: float) -> Iterator[Figure]:
        assert self._ends
        cut = side * self._train[::-side][int(share * len(self._train))]
        is_beyond = side * self._train > cut
        weighted = np.average(is_beyond, weights=self._weights)
        fewer, more = sorted([is_beyond.mean(), weighted])
        shares = [np.mean(side * values > cut) for values in (self._synthetic, self._holdout)]
        # A tail of few people is as uncertain as one of so few rows. The outermost have too few
        # rows to show how they come in bunches, so the widest tail speaks for them.
        widest = np.arange(len(self._train))[::-side] < TAILS[0] * len(self._train)
        effect = max(design_effect(rows, self._people) for rows in (is_beyond, widest))
        real_rows, rows = len(self._train) / effect, len(self._synthetic) / effect
        ratio, tests = rows / real_rows, self._tests * 4 * len(TAILS)
        most = most_by_chance(more * real_rows, ratio, tests) / rows
        yield _figure([max(0, s - more) / (s + MIN_TAIL) for s in (*shares, most)])
        fewer -= self._min_rows / len(self._train)
        if fewer > 0 and cut < side * self._ends[side > 0]:
            fewest = fewest_by_chance(np.array(fewer * real_rows), ratio, tests) / rows
            yield _figure([max(0, 1 - s / fewer) for s in (*shares, fewest)])

    def _beyond_reach(self, values: np.ndarray) -> float:
        """What values add to the mean by lying further out than the real tails could reach."""
        assert self._ends
        (low, high), total = self._ends, 0.0
        for side, start in ((1, low), (-1, high)):
            real, own = (side * (one - start) / (high - low) for one in (self._train, values))
            farthest = np.sort(own[own > 1])[::-1]
            reach = reaches(real, len(farthest), len(values) / len(self._train))
            total += (farthest - reach).clip(0).sum() * (high - low) / len(values)
        return total


def _figure(figures: list[float]) -> Figure:
    return Figure(value=figures[0], real=figures[1], chance=figures[2])


def _inner_ends(ascending: np.ndarray, people: People, count: int) -> tuple[float, float] | None:
    """The values that `count` people lie beyond. None if no spread is left between them."""
    ends = []
    for step in (1, -1):
        starts = np.arange(min(len(ascending), count + 1))
        if people is not None:
            starts = np.sort(np.unique(people[::step], return_index=True)[1])
        if len(starts) <= count:
            return None
        ends.append(float(ascending[::step][starts[count]]))
    return (ends[0], ends[1]) if ends[1] - ends[0] > 1e-100 else None
