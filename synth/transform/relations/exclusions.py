"""Pairs of values that do not occur together, such as a man and a pregnancy."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from synth.columns.values import Frame, Values
from synth.storage.stored import Numbers, Stored
from synth.transform.histogram import nearest
from synth.transform.relations.base import shown

MOST_NAMED_PAIRS = 5


class Axis(Stored):
    """A column's cells: each of `exact`, any other number, each of `states`, any other state."""

    exact: Numbers
    states: list[int]

    @property
    def size(self) -> int:
        return len(self.exact) + len(self.states) + 2

    def cells(self, values: Values) -> np.ndarray:
        count = len(self.exact)
        of_state = np.full(128, self.size - 1, np.int32)
        of_state[[0, *self.states]] = np.arange(count, self.size - 1)
        cells = of_state[values.states]
        if count:
            at = nearest(self.exact, values.numbers)
            np.copyto(cells, at, where=values.present & (self.exact[at] == values.numbers))
        return cells


class Exclusion(Stored):
    """In the two columns' table of cells, read row by row, the excluded stretches start and stop
    at `edges` in turn."""

    first: str
    second: str
    edges: tuple[int, ...]

    @classmethod
    def of(cls, first: str, second: str, is_excluded: np.ndarray) -> Self:
        edges = np.flatnonzero(np.diff(is_excluded.ravel(), prepend=False))
        return cls(first=first, second=second, edges=tuple(edges.tolist()))

    def describe(self) -> str:
        return f"some values of {shown(self.first)} never occur with some of {shown(self.second)}"


class Side(NamedTuple):
    """An exclusion as one of its columns sees it: `table[own cell, other's cell]`."""

    other: str
    table: np.ndarray


class Exclusions(Stored):
    """The columns in `fixed` are handed to the sampler, which may not change them."""

    axes: dict[str, Axis] = {}
    pairs: list[Exclusion] = []
    fixed: list[str] = []

    def only(self, pairs: list[Exclusion]) -> Self:
        used = {name for pair in pairs for name in (pair.first, pair.second)}
        axes = {name: axis for name, axis in self.axes.items() if name in used}
        return type(self)(axes=axes, pairs=pairs, fixed=self.fixed)

    def cells(self, frame: Frame) -> dict[str, np.ndarray]:
        return {name: axis.cells(frame[name]) for name, axis in self.axes.items()}

    def breaks(self, frame: Frame) -> dict[Exclusion, np.ndarray]:
        """For each pair of columns, the rows that hold an excluded combination."""
        cells = self.cells(frame)
        return {
            pair: table[cells[pair.first], cells[pair.second]]
            for pair, table in zip(self.pairs, self._tables, strict=True)
        }

    def describe(self) -> list[str]:
        if len(self.pairs) <= MOST_NAMED_PAIRS:
            return [pair.describe() for pair in self.pairs]
        return [f"in {len(self.pairs)} pairs of columns, some values never occur together"]

    @cached_property
    def sides(self) -> dict[str, list[Side]]:
        sides: dict[str, list[Side]] = {name: [] for name in self.axes}
        for pair, table in zip(self.pairs, self._tables, strict=True):
            sides[pair.first].append(Side(pair.second, table))
            sides[pair.second].append(Side(pair.first, table.T))
        return sides

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        tables = []
        for pair in self.pairs:
            shape = self.axes[pair.first].size, self.axes[pair.second].size
            flips = np.zeros(shape[0] * shape[1], bool)
            flips[list(pair.edges)] = True
            tables.append(np.logical_xor.accumulate(flips).reshape(shape))
        return tables
