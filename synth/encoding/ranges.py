"""The intervals that stand in for a column's rare values, and uniform draws from them."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from synth.encoding.values import Allowed
from synth.stored import Numbers, Stored

MOST_RANGES = 1000
# A coarser grid is taken if it holds this share of the rare rows, judged on enough values.
LEAST_GRID_SHARE = 0.95
LEAST_GRID_VALUES = 20


class Ranges(Stored):
    """Range i is [edges[i], edges[i + 1]), on a grid of `step` ticks (0 for unrounded floats).

    `taken` are the grid points, counted from the first edge, that are exact cells of their own.
    Draws skip them, so that each value comes from one cell only.
    """

    edges: Numbers
    step: int
    taken: Numbers

    @classmethod
    def fit(cls, distinct: np.ndarray, counts: np.ndarray, min_rows: int) -> Self | None:
        """Edges fall between real values, and inside the `min_rows` most extreme on each side."""
        if distinct.dtype.kind != "f":
            is_usual = _on_usual_grid(distinct, counts, min_rows)
            distinct, counts = distinct[is_usual], counts[is_usual]
        is_rare = counts < min_rows
        rare, rows = distinct[is_rare], counts[is_rare]
        below = np.cumsum(rows) - rows
        inner = np.flatnonzero((below >= min_rows) & (rows.sum() - below - rows >= min_rows))
        if len(inner) < 3:
            return None
        size = max(2 * min_rows, int(counts.sum()) // MOST_RANGES)
        marks = np.linspace(0, rows.sum(), max(rows.sum() // size, 1) + 1)
        cuts = np.unique(np.searchsorted(below, marks).clip(inner[1], inner[-1]))
        lower, upper = rare[cuts - 1], rare[cuts]
        if distinct.dtype.kind == "f":
            edges = np.unique(lower / 2 + upper / 2)
            return cls(edges=edges, step=0, taken=np.zeros(0, int)) if len(edges) > 1 else None
        # A frequent first or last value may be a sentinel, which need not lie on the grid.
        on_grid = distinct[int(not is_rare[0]) : len(distinct) - int(not is_rare[-1])]
        step = int(np.gcd.reduce(np.diff(on_grid)))
        edges = upper - (upper - lower) // step // 2 * step
        exact = distinct[~is_rare]
        exact = exact[(exact >= edges[0]) & (exact < edges[-1])]
        return cls(edges=edges, step=step, taken=(exact - edges[0]) // step)

    def refined(self, numbers: np.ndarray) -> Self:
        """The same ranges, on a grid that holds every one of `numbers` within them."""
        if not self.step:
            return self
        inside = numbers[(numbers >= self.edges[0]) & (numbers < self.edges[-1])]
        step = math.gcd(self.step, int(np.gcd.reduce(np.append(inside - self.edges[0], 0))))
        return type(self)(edges=self.edges, step=step, taken=self.taken * (self.step // step))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def centres(self) -> np.ndarray:
        edges = self.edges.astype(float)
        return edges[:-1] / 2 + edges[1:] / 2

    def locate(self, numbers: np.ndarray) -> np.ndarray:
        """Each number's range; the outermost for those beyond the edges."""
        return np.searchsorted(self.edges[1:-1], numbers, side="right")

    def contain(self, numbers: np.ndarray) -> np.ndarray:
        inside = (numbers >= self.edges[0]) & (numbers < self.edges[-1])
        return inside & ((numbers - self.edges[0]) % self.step == 0) if self.step else inside

    def widths(self, allowed: Allowed) -> np.ndarray:
        """How much of each range lies within the bounds of `allowed`."""
        if allowed.only is not None or not allowed.has_numbers:
            return np.zeros(len(self))
        return np.diff(self._bounds(allowed)).astype(float)

    def draw(self, ranges: np.ndarray, rng: np.random.Generator, allowed: Allowed) -> np.ndarray:
        bounds = self._bounds(allowed)
        low, high = bounds[ranges], bounds[ranges + 1]
        if not self.step:
            share = rng.random(len(ranges))
            drawn = low * (1 - share) + high * share
            return np.clip(drawn, low, np.nextafter(high, -np.inf))
        free = low + _below(np.maximum(high - low, 1), rng)
        skipped = np.searchsorted(self.taken - np.arange(len(self.taken)), free, side="right")
        return self.edges[0] + (free + skipped) * self.step

    def _bounds(self, allowed: Allowed) -> np.ndarray:
        """The edges cut to `allowed`; on a grid, as counts of the free points below them."""
        first, last = self.edges[[0, -1]].tolist()
        past = allowed.high + 1 if self.step else np.nextafter(allowed.high, np.inf)
        low, high = (min(max(bound, first), last) for bound in (allowed.low, past))
        edges = np.clip(self.edges, low, high)
        if not self.step:
            return edges
        points = -((first - edges) // self.step)
        return points - np.searchsorted(self.taken, points)


def _on_usual_grid(distinct: np.ndarray, counts: np.ndarray, min_rows: int) -> np.ndarray:
    """Which values lie on the coarsest grid that holds nearly all rare rows.

    Else one age of 0.42 among whole years would give most drawn ages two decimals.
    """
    judged = np.flatnonzero(counts < min_rows)[min_rows:-min_rows]
    if len(judged) >= LEAST_GRID_VALUES:
        judged = judged[:: len(judged) // MOST_RANGES + 1]
        values, rows = distinct[judged], counts[judged]
        runs = np.gcd.reduceat(np.diff(values), np.arange(0, len(values) - 1, 4))
        steps, votes = np.unique(runs, return_counts=True)
        for step in sorted(steps[np.argsort(-votes, kind="stable")[:8]].tolist(), reverse=True):
            phases, phase_of = np.unique(values % step, return_inverse=True)
            held = np.bincount(phase_of, rows)
            if held.max() >= LEAST_GRID_SHARE * rows.sum():
                return distinct % step == phases[held.argmax()]
    return np.ones(len(distinct), bool)


def _below(limits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if limits.dtype != object:
        return rng.integers(limits)
    return np.array([int.from_bytes(rng.bytes(40)) % limit for limit in limits], dtype=object)
