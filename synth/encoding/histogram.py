"""All that is stored of one column's values: a histogram in which no cell is one person's.

A cell is an exact value that enough rows hold, a range that stands for several rare values, or
a state such as null. Cells are numbered in that order. A count is of rows, and need not be whole:
for numbers it is what a smooth density expects.
"""

from functools import cached_property

import numpy as np

from synth.columns.values import Allowed, State, Values
from synth.encoding.ranges import Ranges
from synth.storage.stored import Numbers, Stored

OUTLINE_RANGES = 64


class Histogram(Stored):
    exact: Numbers
    ranges: Ranges | None
    states: list[int]
    counts: Numbers

    @property
    def first_state(self) -> int:
        """The number of the first cell that is a state, and so the count of those that are not."""
        return len(self.counts) - len(self.states)

    @property
    def unused_cell(self) -> int | None:
        is_there = State.UNUSED in self.states
        return self.first_state + self.states.index(State.UNUSED) if is_there else None

    @cached_property
    def centres(self) -> np.ndarray:
        """Each cell's place on the number line; NaN for a state."""
        middles = self.ranges.centres if self.ranges else np.zeros(0)
        return np.concatenate([self.exact.astype(float), middles, [np.nan] * len(self.states)])

    def ends(self, without: np.ndarray | None = None) -> list[int | float]:
        """The lowest and the highest number that can be drawn, `without` some exact cells."""
        ends = np.delete(self.exact, [] if without is None else without).tolist()
        if self.ranges:
            first, past = self.ranges.edges[[0, -1]].tolist()
            ends += [first, past - self.ranges.step]
        return [min(ends), max(ends)] if ends else []

    def outline(self) -> "Histogram":
        """One that supports the same values, in a few ranges of about equal weight. They are
        enough to tell a value's rank."""
        exact, ranges = self.exact, self.ranges
        if ranges:
            is_inside = np.append(ranges.contain(exact), np.ones(len(ranges), bool))
            starts = np.concatenate([exact, ranges.edges[:-1]])[is_inside]
            order = np.argsort(starts, kind="stable")
            weights = self.counts[: self.first_state][is_inside][order]
            parts = (np.cumsum(weights) - weights) * OUTLINE_RANGES // weights.sum()
            firsts = starts[order][np.unique(parts, return_index=True)[1]]
            edges = np.unique(np.concatenate([firsts, ranges.edges[[0, -1]]]))
            exact = exact[~is_inside[: len(exact)]]
            ranges = Ranges(edges=edges, step=ranges.step, taken=np.zeros(0, int))
        counts = np.ones(len(exact) + len(ranges or ()) + len(self.states), int)
        return Histogram(exact=exact, ranges=ranges, states=self.states, counts=counts)

    def nearest_cells(self, values: Values) -> np.ndarray:
        """Each value's cell, or the one that stands in for it; -1 where there is none."""
        cells = np.full(len(values), -1)
        is_exact = np.zeros(len(values), bool)
        if len(self.exact):
            cells = nearest(self.exact, values.numbers)
            is_exact = self.exact[cells] == values.numbers
        if self.ranges:
            cells = np.where(is_exact, cells, len(self.exact) + self.ranges.locate(values.numbers))
        of_state = np.full(128, -1)
        of_state[self.states] = self.first_state + np.arange(len(self.states))
        return np.where(values.present, cells, of_state[values.states])

    def supports(self, values: Values) -> np.ndarray:
        """Which of `values` could be drawn."""
        known = np.zeros(len(values), bool)
        if len(self.exact):
            known = self.exact[nearest(self.exact, values.numbers)] == values.numbers
        if self.ranges:
            known |= self.ranges.contain(values.numbers)
        return np.where(values.present, known, np.isin(values.states, self.states))

    def log_widths(self) -> np.ndarray:
        """For each cell, the log of how many values (or how long an interval) it spreads over."""
        widths = np.ones(len(self.counts))
        if self.ranges:
            widths[len(self.exact) : self.first_state] = self.ranges.widths(Allowed())
        return np.log(widths)

    def chances(self, allowed: Allowed) -> np.ndarray:
        """For each cell, the chance that a value drawn from it meets `allowed`."""
        parts = [allowed.meets(Values.of(self.exact))]
        if self.ranges:
            parts.append(self.ranges.widths(allowed) / self.ranges.widths(Allowed()))
        parts.append(np.isin(self.states, list(allowed.states)))
        return np.concatenate(parts, dtype=float)

    def draw(self, cells: np.ndarray, rng: np.random.Generator, allowed: Allowed) -> Values:
        """A value from each cell; from a range, one within the bounds of `allowed`."""
        kinds = [self.exact.dtype] * bool(len(self.exact))
        kinds += [self.ranges.edges.dtype] if self.ranges else []
        numbers = np.zeros(len(cells), np.result_type(np.int64, *kinds))
        is_exact, is_state = cells < len(self.exact), cells >= self.first_state
        numbers[is_exact] = self.exact[cells[is_exact]]
        if self.ranges:
            rows = ~is_exact & ~is_state
            numbers[rows] = self.ranges.draw(cells[rows] - len(self.exact), rng, allowed)
        of_cell = np.array([0, *self.states], np.int8)
        return Values(numbers, of_cell[np.maximum(cells - self.first_state + 1, 0)])


def nearest(ordered: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """For each number, the index of the closest of `ordered`."""
    above = np.searchsorted(ordered, numbers).clip(max=len(ordered) - 1)
    below = np.maximum(above - 1, 0)
    with np.errstate(over="ignore"):
        return np.where(numbers - ordered[below] < ordered[above] - numbers, below, above)
