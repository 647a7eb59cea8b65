"""A number learned as its step from where the parent's earlier rows left it."""

import numpy as np

from synth.columns.values import State, Values
from synth.context.keys import part_of
from synth.storage.stored import Stored

# A relative step is a whole number of these parts of a natural logarithm.
LOG_TICKS = 10**6
ZERO = State.SENTINEL
"""The state of a relative step to zero, such as a closed shop's takings."""


class NumberStep(Stored):
    """A difference from the base, or with `is_relative` the logarithm of a ratio to it.

    The base is a moving mean of the earlier rows, in which the last has at least `weight`: 1 suits
    a price that wanders, and 0 takings that stay about one level. It passes over nulls, and is NaN
    until there is a value. A row with no base has its value drawn as any other column's is.
    """

    column: str
    weight: float
    is_relative: bool
    is_whole: bool

    @property
    def key(self) -> str:
        return part_of(self.column, "step")

    def next_base(self, base: np.ndarray, own: Values, place: int | np.ndarray) -> np.ndarray:
        weight = np.maximum(self.weight, 1 / (place + 1))
        moved = np.where(np.isnan(base), own.numbers, (1 - weight) * base + weight * own.numbers)
        return np.where(own.present & ((own.numbers > 0) | (not self.is_relative)), moved, base)

    def bases(self, own: Values, places: np.ndarray) -> np.ndarray:
        """Of rows that are all known."""
        bases, order = np.full(len(own), np.nan), np.argsort(places, kind="stable")
        for place, at in enumerate(np.split(order, np.cumsum(np.bincount(places))[:-1])[1:]):
            bases[at] = self.next_base(bases[at - 1], own[at - 1], place)
        return bases

    def split(self, own: Values, base: np.ndarray) -> Values:
        """UNUSED in rows with no base."""
        start = np.nan_to_num(base, nan=1.0)
        if self.is_relative:
            ratios = np.where(own.numbers > 0, own.numbers / start, 1)
            step = Values.of(np.rint(LOG_TICKS * np.log(ratios)).astype(np.int64))
            step = step.marked(own.numbers <= 0, ZERO)
        else:
            step = Values.of(own.numbers - self._rounded(start))
        return step.marked(~own.present, own.states).marked(np.isnan(base), State.UNUSED)

    def join(self, step: Values, base: np.ndarray) -> Values:
        """The column; UNKNOWN in rows with no base."""
        start, is_zero = np.nan_to_num(base), step.states == ZERO
        if self.is_relative:
            numbers = self._rounded(start * np.exp(step.numbers / LOG_TICKS) * ~is_zero)
        else:
            numbers = self._rounded(start) + step.numbers
        own = Values.of(numbers).marked(~step.present & ~is_zero, step.states)
        return own.marked(np.isnan(base), State.UNKNOWN)

    def _rounded(self, numbers: np.ndarray) -> np.ndarray:
        return np.rint(numbers).astype(np.int64) if self.is_whole else numbers
