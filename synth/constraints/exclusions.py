"""Pairs of values that do not occur together, such as a man and a pregnancy."""

import itertools
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Literal, NamedTuple, Self

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.constraints.absence import absent_cells
from synth.constraints.base import Constraint, Formula, Label
from synth.constraints.one_hots import OneHot
from synth.constraints.orderings import Ordering
from synth.constraints.search import MIN_CHANCE_BREAKS, Losses, Search
from synth.context.keys import To, column_of, part_of, reaches, shown
from synth.encoding.histogram import nearest
from synth.storage.stored import Numbers, Stored

# A few people may hold an excluded pair, each in many rows.
SELDOM_WITH = "rarely or never occur with"
IN_MANY_PAIRS = "pairs of columns, some values rarely or never occur together"
MAX_NAMED_PAIRS = 5
MAX_COLUMNS = 100
MAX_LOST_SHARE = 0.003
MAX_TABLE_CELLS = 250_000
# Rows times pairs of columns. Past it, the evidence is a subset of the people.
MAX_WORK = 100_000_000
# A number with more values than this, or with many rare ones, is told apart by its spikes only.
MAX_COUNTED_VALUES = 150
MAX_RARE_SHARE = 0.05
SPIKE_SHARE = 0.02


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

    def words(self) -> str:
        others = ", or without," if reaches(self.second) == To.CHILDREN else " some of"
        return f"some values of {shown(self.first)} {SELDOM_WITH}{others} {shown(self.second)}"

    def label(self) -> Label:
        return Label(self.words(), tuple(k for k in (self.first, self.second) if not reaches(k)))


class Side(NamedTuple):
    """An exclusion as one of its columns sees it: `table[own cell, other's cell]`."""

    other: str
    table: np.ndarray


class Exclusions(Constraint):
    """The columns in `fixed` are handed to the sampler, which may not change them."""

    kind: Literal["exclusions"] = "exclusions"
    axes: dict[str, Axis] = {}
    pairs: list[Exclusion] = []
    fixed: list[str] = []

    @property
    def subjects(self) -> list[str]:
        return list(self.axes)

    @property
    def listed_keys(self) -> list[str]:
        return self.subjects

    def only(self, pairs: list[Exclusion]) -> Self:
        used = {name for pair in pairs for name in (pair.first, pair.second)}
        axes = {name: axis for name, axis in self.axes.items() if name in used}
        return type(self)(axes=axes, pairs=pairs, fixed=self.fixed)

    def cells(self, frame: Frame) -> dict[str, np.ndarray]:
        return {name: axis.cells(frame[name]) for name, axis in self.axes.items()}

    def holds(self, frame: Frame) -> np.ndarray:
        return ~np.any([*self.violations(frame).values()], axis=0)

    def violations(self, frame: Frame) -> dict[Label, np.ndarray]:
        """For each pair of columns, the rows that hold an excluded combination."""
        cells = self.cells(frame)
        return {
            pair.label(): table[cells[pair.first], cells[pair.second]]
            for pair, table in zip(self.pairs, self._tables, strict=True)
        }

    def describe(self) -> list[str]:
        if len(self.pairs) <= MAX_NAMED_PAIRS:
            return [pair.words() for pair in self.pairs]
        return [f"in {len(self.pairs)} {IN_MANY_PAIRS}"]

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


class _Finding(NamedTuple):
    """A pair's absent cells, the same judged warily, and the real rows that lie in the first."""

    first: str
    second: str
    absent: np.ndarray
    surely_absent: np.ndarray
    lost: int


def find_exclusions(search: Search) -> Exclusions:
    """The real rows in absent cells tell how many more new data would put there. So pairs are
    taken cheapest first, and once they have cost enough rows, only their surest cells."""
    axes = dict(itertools.islice(_axes(search), MAX_COLUMNS))
    cells = {name: axis.cells(search.frame[name]) for name, axis in axes.items()}
    kept, losses, left = [], Losses(search), MAX_LOST_SHARE * search.rows + search.min_rows
    for one in sorted(_findings(search, axes, cells), key=lambda one: one.lost):
        left -= one.lost
        absent = one.absent if left >= 0 else one.surely_absent
        if absent.any() and losses.bear(absent[cells[one.first], cells[one.second]]):
            kept.append(Exclusion.of(one.first, one.second, absent))
    kept.sort(key=lambda pair: (pair.first, pair.second))
    return Exclusions(axes=axes, fixed=sorted(search.given)).only(kept)


def _findings(
    search: Search, axes: dict[str, Axis], cells: dict[str, np.ndarray]
) -> Iterator[_Finding]:
    pairs = [pair for pair in itertools.combinations(axes, 2) if _is_open(search, axes, *pair)]
    rows = search.one_each()[: MAX_WORK // max(len(pairs), 1)]
    evidence = {name: _evidence(search, name, axes[name], cells[name])[rows] for name in axes}
    for first, second in pairs:
        shape = axes[first].size, axes[second].size
        counts = _table(evidence[first] * shape[1] + evidence[second], shape)[:-1, :-1]
        are_numbers = first in search.scales, second in search.scales
        judge = partial(absent_cells, counts, search.min_rows, len(pairs), are_numbers=are_numbers)
        if judge().any():
            both = cells[first] * shape[1] + cells[second]
            held = _holders(search, both, counts, shape)
            absent, sure = (np.pad(judge(held, is_wary=w), (0, 1)) for w in (False, True))
            yield _Finding(first, second, absent, sure, int(absent.ravel()[both].sum()))


def _axes(search: Search) -> Iterator[tuple[str, Axis]]:
    """Of the columns of which the model learns something, and that have cells worth a test."""
    learned = set(map(column_of, search.free_keys()))
    for name in search.varying:
        rewrite, histogram = search.rewrites.get(name), search.histograms[name]
        is_computed = isinstance(rewrite, Formula) and not rewrite.has_rest
        if name not in learned or is_computed or isinstance(rewrite, OneHot):
            continue
        exact, counts = histogram.exact, histogram.counts[: len(histogram.exact)]
        rare = histogram.counts[len(exact) : histogram.first_state].sum()
        is_many = len(exact) > MAX_COUNTED_VALUES or rare > MAX_RARE_SHARE * search.rows
        if histogram.ranges and is_many:
            exact = exact[counts >= SPIKE_SHARE * search.rows]
        is_varied = search.rows - histogram.counts.max() >= MIN_CHANCE_BREAKS
        if is_varied and len(exact) + len(histogram.states):
            yield name, Axis(exact=exact, states=histogram.states)


def _is_open(search: Search, axes: dict[str, Axis], first: str, second: str) -> bool:
    """Whether no other relation speaks for the pair, and its table is small enough."""
    pair = {first, second}
    if search.depends(first, second) or search.depends(second, first) or pair <= search.given:
        return False
    orderings = (one for one in search.constraints if isinstance(one, Ordering))
    is_ordered = any({one.lower, one.upper} == pair for one in orderings)
    return not is_ordered and axes[first].size * axes[second].size <= MAX_TABLE_CELLS


def _evidence(search: Search, name: str, axis: Axis, cells: np.ndarray) -> np.ndarray:
    """The cells, with rows that a formula fills put in the last one, which is never judged."""
    rest = search.frame.get(part_of(name, "rest"))
    return cells if rest is None else np.where(rest.states == State.UNUSED, axis.size - 1, cells)


def _table(both: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.bincount(both, minlength=shape[0] * shape[1]).reshape(shape)


def _holders(
    search: Search, both: np.ndarray, counts: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """The people in each cell, over all rows. Only cells that may be empty are counted anew."""
    rows = np.flatnonzero(np.pad(counts < search.min_rows, (0, 1)).ravel()[both])
    held = search.holders(both[rows].astype(np.int64), rows, shape[0] * shape[1])
    return np.maximum(held.reshape(shape)[:-1, :-1], counts)
