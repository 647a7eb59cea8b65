"""A table's rows, joined to their context: the row before, ancestors, linked rows and children."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from synth.columns.values import State, Values
from synth.context.keys import LEFT, Join, Pick, To, factors_of, split_key
from synth.context.tokens import ContextToken
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import Tables
from synth.dataset.tables import lineage, looked_up, places, sibling_sets, taken_rows


@dataclass
class Rows:
    """One table's rows: each owner's lie together and in order. A loose row's owner is negative.

    `tokens` describe each row to the networks that draw its children and later siblings."""

    owners: np.ndarray
    frame: dict[str, Values] = field(default_factory=dict)
    tokens: dict[str, ContextToken] = field(default_factory=dict)


@dataclass(eq=False)
class JoinedRows(Mapping[str, Values]):
    """The frame of table `name`, which also answers to the keys of `context.keys`.

    Where a row has no such other row, the value is UNUSED, which differs from a null there.
    Nothing is copied, so rows that are still being drawn are seen as they stand. Only a link needs
    `parents`, and only `written` needs `tables`.
    """

    graph: Graph
    name: str
    rows: Mapping[str, Rows]
    parents: Mapping[Link, np.ndarray] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)
    _row_numbers: dict[Join, np.ndarray] = field(default_factory=dict, init=False)

    @property
    def frame(self) -> dict[str, Values]:
        return self.rows[self.name].frame

    @property
    def owners(self) -> np.ndarray:
        return self.rows[self.name].owners

    @cached_property
    def sibling_sets(self) -> np.ndarray:
        return sibling_sets(self.graph, self._all_owners, self.name)

    @cached_property
    def places(self) -> np.ndarray:
        return places(self.sibling_sets)

    @cached_property
    def left(self) -> np.ndarray:
        return places(self.sibling_sets[::-1])[::-1]

    @cached_property
    def earlier(self) -> np.ndarray:
        """The row before each, or -1."""
        return np.where(self.places > 0, np.arange(len(self.places)) - 1, -1)

    def before(self, key: str) -> Values:
        return values_at(self[key], self.earlier)

    def lineage(self, top: str) -> np.ndarray:
        """The row of the ancestor `top` from which each descends."""
        return lineage(self.graph, self._all_owners, self.name, top)

    def row_numbers(self, join: Join) -> np.ndarray:
        """The other row of each; negative where there is none."""
        if join.to == To.PREVIOUS:
            return self.earlier
        if join.to == To.LINK:
            return next(rows for link, rows in self.parents.items() if Join.along(link) == join)
        if join not in self._row_numbers:
            self._row_numbers[join] = self.lineage(join.table)
        return self._row_numbers[join]

    def at(self, keys: Iterable[str], rows: np.ndarray) -> dict[str, Values]:
        """Some keys of some rows, at a cost that does not grow with the table."""
        return {key: self._values(key, rows) for key in keys}

    def written(self, key: str) -> pa.ChunkedArray:
        """As Arrow holds it, which also reaches public and made-up values; null with no row."""
        join, rest = split_key(key)
        if not join:
            return self.tables[self.name][key]
        return taken_rows(self._other(join).written(rest), self.row_numbers(join))

    def __getitem__(self, key: str) -> Values:
        return self.frame[key] if key in self.frame else self._values(key, slice(None))

    def __iter__(self) -> Iterator[str]:
        return iter(self.frame)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def _all_owners(self) -> dict[str, np.ndarray]:
        return {table: own.owners for table, own in self.rows.items()}

    def _other(self, join: Join) -> "JoinedRows":
        if not join.table:
            return self
        return JoinedRows(self.graph, join.table, self.rows, self.parents, self.tables)

    def _values(self, key: str, rows: np.ndarray | slice) -> Values:
        join, rest = split_key(key)
        if not join:
            return self.frame[key][rows]
        if join.to == To.PLACE:
            return Values.of((self.left if key == LEFT else self.places)[rows])
        if join.to == To.CHILDREN and join.link:
            return self._picked(self._other(join), Pick(join.link), rest)[rows]
        if join.to == To.CHILDREN:
            return self._summed(self._other(join), factors_of(rest))[rows]
        return values_at(self._other(join)[rest], self.row_numbers(join)[rows])

    def _picked(self, children: "JoinedRows", pick: Pick, key: str) -> Values:
        values, rows = children[key], np.flatnonzero(children.owners >= 0)
        if pick.is_by_value:
            rows = rows[values.present[rows]]
            rows = rows[np.argsort(values.numbers[rows], kind="stable")]
        rows = rows[::-1] if pick in (Pick.FIRST, Pick.LEAST) else rows
        chosen = np.full(len(self.owners), -1)
        chosen[children.owners[rows]] = rows  # Of an owner's rows, the last to be written stays.
        return values_at(values, chosen)

    def _summed(self, children: "JoinedRows", factors: list[str]) -> Values:
        terms, owned = np.ones(len(children.owners)), children.owners >= 0
        for factor in factors:
            terms = terms * children[factor].numbers.astype(float)
        return Values.of(np.bincount(children.owners[owned], terms[owned], len(self.owners)))


def values_at(values: Values, rows: np.ndarray) -> Values:
    """UNUSED where a row number is negative."""
    numbers = looked_up(values.numbers, rows, 0)
    return Values(numbers, looked_up(values.states, rows, State.UNUSED.value).astype(np.int8))
