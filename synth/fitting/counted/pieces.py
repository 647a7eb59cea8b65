"""A density of few parameters: on each of a few pieces of a line, it is exp(a + b x).

A piece keeps the count and the mean of its rows, so sums are kept too. The pieces are the best
partition under a price for each (Scargle et al.'s Bayesian blocks), so a new one starts only where
the evidence is beyond chance. What is finer than that is sampling noise, and storing it would tell
who was in the table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synth.columns.people import People

# In nats, on top of the log of the places where a piece could start.
PRICE = 2.0
# Uniform steps follow a slope if the density changes by this many e-folds from one to the next.
STEP_FOLDS = 0.25
MAX_FOLDS = 16

# A density exp(-rate x) on [0, 1] has this mean, and gains this many nats a row on a flat one.
_RATES = np.geomspace(1e-3, 1e15, 1500)
_MEANS = 1 / _RATES + np.exp(-_RATES) / np.expm1(-_RATES)
_GAINS = np.log(_RATES / -np.expm1(-_RATES)) - _RATES * _MEANS


@dataclass(frozen=True)
class Points:
    """Rows on a line: where each lies, how much it counts, and whose it is."""

    places: np.ndarray
    weights: np.ndarray
    people: People

    def __getitem__(self, rows: np.ndarray) -> "Points":
        people = None if self.people is None else self.people[rows]
        return Points(self.places[rows], self.weights[rows], people)

    def tally(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's cell; each cell's weight, and its rows' summed distance from its start."""
        cells, size = np.searchsorted(edges[1:-1], self.places, side="right"), len(edges) - 1
        distances = self.weights * (self.places - edges[cells])
        return cells, np.bincount(cells, self.weights, size), np.bincount(cells, distances, size)


@dataclass(frozen=True)
class Pieces:
    """Piece i is [edges[i], edges[i + 1]). Over it, the density falls by `rates[i]` e-folds."""

    edges: np.ndarray
    rows: np.ndarray
    rates: np.ndarray

    @classmethod
    def fit(cls, edges: np.ndarray, points: Points) -> Self:
        _, rows, distances = points.tally(edges)
        means = _shares(distances, rows * np.diff(edges))
        return cls(edges, rows, np.copysign(np.exp(_at_mean(means, np.log(_RATES))), 0.5 - means))

    def below(self, places: np.ndarray) -> np.ndarray:
        """The expected rows below each place."""
        at = np.searchsorted(self.edges[1:-1], places, side="right")
        rates, widths = np.abs(self.rates[at]), np.diff(self.edges)[at]
        is_falling = self.rates[at] > 0
        from_peak = np.where(is_falling, places - self.edges[at], self.edges[at + 1] - places)
        passed = np.expm1(-rates * from_peak / widths) / np.expm1(-rates)
        before = np.cumsum(self.rows) - self.rows
        return before[at] + self.rows[at] * np.where(is_falling, passed, 1 - passed)

    def steps(self, rows_each: float) -> np.ndarray:
        """Inner edges of uniform steps that follow the density. They owe nothing more to rows."""
        steps = [self.edges[1:-1]]
        for at, (rows, signed) in enumerate(zip(self.rows, self.rates, strict=True)):
            rate, (low, high) = abs(signed), self.edges[at : at + 2]
            shares = np.linspace(0, 1, int(rows / rows_each) + 1, endpoint=False)[1:]
            folds = -np.log1p(shares * np.expm1(-rate))
            steep = np.arange(folds.max(initial=0), min(rate, MAX_FOLDS), STEP_FOLDS)[1:]
            from_peak = np.append(folds, steep) / rate * (high - low)
            steps.append(low + from_peak if signed > 0 else high - from_peak)
        return np.concatenate(steps)


def best_edges(cuts: np.ndarray, points: Points, min_rows: int, heaping: float = 1) -> np.ndarray:
    """The `cuts` that bound the pieces. A piece holds `min_rows` people, or nobody.

    `heaping` is how many times more the counts vary than those of a smooth density would.
    """
    cells, rows, distances = points.tally(cuts)
    holders = _holders(cells, points.people, len(rows))
    # Rows of one person that lie together are one piece of evidence.
    evidence = np.trace(holders) / max(rows.sum(), 1) / heaping
    scores = evidence * _log_likelihoods(cuts, rows, distances) - PRICE - np.log(len(cuts))
    scores[(holders > 0) & (holders < min(min_rows, holders[0, -1]))] = -np.inf
    best, starts = np.zeros(len(cuts)), np.zeros(len(cuts), int)
    for end in range(1, len(cuts)):
        totals = best[:end] + scores[:end, end - 1]
        starts[end] = totals.argmax()
        best[end] = totals[starts[end]]
    chosen = [len(cuts) - 1]
    while chosen[-1]:
        chosen.append(starts[chosen[-1]])
    return cuts[chosen[::-1]]


def _log_likelihoods(cuts: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """[i, j]: of the rows in cells i to j, as one piece."""
    first, last = np.triu_indices(len(rows))
    from_start = distances + rows * (cuts[:-1] - cuts[:-1, None])
    summed = np.triu(from_start).cumsum(1)[first, last]
    held = np.triu(np.broadcast_to(rows, from_start.shape)).cumsum(1)[first, last]
    widths, scores = cuts[last + 1] - cuts[first], np.zeros(from_start.shape)
    gains = _at_mean(_shares(summed, held * widths), _GAINS)
    scores[first, last] = held * (np.log(np.maximum(held, 1e-9)) - np.log(widths) + gains)
    return scores


def _holders(cells: np.ndarray, people: People, size: int) -> np.ndarray:
    """[i, j]: how many people have a row in cells i to j."""
    if people is None:
        firsts = np.broadcast_to(np.bincount(cells, minlength=size), (size, size))
    else:
        whose, own = np.divmod(np.unique(people * size + cells), size)
        # From this start on, the cell is the first that holds the person.
        start = np.where(np.diff(whose, prepend=-1) == 0, np.roll(own, 1) + 1, 0)
        firsts = np.bincount(start * size + own, minlength=size**2).reshape(size, size).cumsum(0)
    return np.triu(firsts).cumsum(1)


def _shares(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return np.divide(parts, wholes, out=np.full(len(parts), 0.5), where=wholes > 0)


def _at_mean(means: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The entry for each mean on [0, 1]. A rising density mirrors a falling one."""
    nearer = np.minimum(means, 1 - means).clip(min=_MEANS[-1])
    return np.interp(-np.log(nearer), -np.log(_MEANS), table)
