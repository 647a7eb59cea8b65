"""Reduce any foreign keys to those that can be learned, whatever the order of `parents`.

What is learned forms no cycle, and a table's first link names its owner. A link that closes a
cycle, that others imply, or whose table is named in a column is left to be chosen late.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pyarrow as pa

from synth.dataset.keys import NULL, ORPHAN, Tables, referenced_rows
from synth.dataset.split import chosen_rows
from synth.dataset.tables import looked_up
from synth.parsing import arrow
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import (
    DatabaseSpec,
    ForeignKey,
    RelatedTable,
    foreign_keys,
    written_parents,
)
from synth.spec.rules import UniqueRule

MIN_AGREEMENT = 0.99
"""Two ways to a row are taken for one if they agree in this share of the rows."""


@dataclass(frozen=True)
class SourceLinks:
    """A database's declared links, beside its rows."""

    spec: DatabaseSpec
    tables: Tables

    @cached_property
    def rows(self) -> dict[ForeignKey, np.ndarray]:
        """By table, and then as their columns stand in it."""
        names = list(self.spec.tables)

        def place(link: ForeignKey) -> tuple[object, ...]:
            columns = map(self.tables[link.child].column_names.index, link.columns)
            return names.index(link.child), sorted(columns), link.parent, link.when or ()

        links = sorted(foreign_keys(self.spec.tables), key=place)
        return {link: referenced_rows(self.tables, link) for link in links}

    def of(self, name: str) -> list[ForeignKey]:
        return [link for link in self.rows if link.child == name]

    @cached_property
    def learnable(self) -> list[ForeignKey]:
        """They form no cycle, and each table's likeliest owner comes first."""
        kept: list[ForeignKey] = []
        for link in sorted(filter(self._is_ordinary, self.rows), key=self._weakness):
            kept += [link] * (_parents_first([*kept, link], self.tables) is not None)
        ranked: list[ForeignKey] = []
        roots = {self.spec.root: np.arange(len(self.tables[self.spec.root or ""]))}
        depths = {self.spec.root: 0}
        for name in _parents_first(kept, self.spec.tables) or []:
            own = [link for link in self.of(name) if link in kept]
            owners = [link for link in own if link.parent in roots and name != self.spec.root]
            if owners:
                whose = {k: looked_up(roots[k.parent], self.rows[k], NULL) for k in owners}
                owner = _owner(whose, depths)
                roots[name], depths[name] = whose[owner], depths[owner.parent] + 1
                own.sort(key=lambda link: link != owner)
            ranked += own
        return ranked

    def described(self, name: str) -> RelatedTable:
        """The spec's table, with no parents, and with what keeps each column unique that a link
        points at."""
        about, table = self.spec.tables[name], self.tables[name]
        columns, rules = dict(about.columns), list(about.rules)
        for keys in self.referenced(name) * (name not in self.spec.public):
            own = [column for column in keys if column not in self.foreign_columns(name)]
            if not own or (about.key and set(about.key) <= set(keys)):
                continue
            said = columns.get(own[-1], ColumnSpec())
            if said.public or said.role:
                rules.append(UniqueRule(unique=own))
            else:
                columns[own[-1]] = said.model_copy(update={"role": Role.KEY})
        # The last part is the one that is made up, and a time is better learned.
        key = sorted(about.key, key=lambda column: not arrow.is_instant(table[column].type))
        return RelatedTable(key=key, order=about.order, columns=columns, rules=rules)

    def referenced(self, name: str) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(link.keys for link in self.rows if link.parent == name))

    def key_columns(self, name: str) -> list[str]:
        """Its key, and whatever else a link points at."""
        referenced = (column for keys in self.referenced(name) for column in keys)
        return list(dict.fromkeys([*self.spec.tables[name].key, *referenced]))

    def foreign_columns(self, name: str) -> list[str]:
        """Those whose values come from another row."""
        named = ((link.when, column) for link in self.of(name) for column in link.columns)
        return list(
            dict.fromkeys(c for when, c in named if when or self.origin(name, c) != (name, c))
        )

    def joining_columns(self, name: str) -> list[str]:
        return list(dict.fromkeys([*self.key_columns(name), *self.foreign_columns(name)]))

    def origin(self, name: str, column: str) -> tuple[str, str]:
        """The table and the column that a foreign key's values come from in the end."""
        path = [(name, column)]
        while path.count(path[-1]) == 1:
            name, column = path[-1]
            links = [k for k in self.of(name) if column in k.columns and not k.when]
            above = [(k.parent, k.keys[k.columns.index(column)]) for k in links]
            path.append(next((one for one in above if one != path[-1]), path[-1]))
        return min(path[path.index(path[-1]) :])

    def _is_ordinary(self, link: ForeignKey) -> bool:
        others = [k for k in self.of(link.child) if k != link and not k.when]
        if link.when:
            return False
        if link.parent == link.child:
            taken = {*link.keys, *(column for other in others for column in other.columns)}
            return taken.isdisjoint(link.columns)
        return not any(self._implies(other, link) for other in others)

    def _implies(self, other: ForeignKey, link: ForeignKey) -> bool:
        """Whether the other link writes all of this one's columns. Of two with the same columns,
        the one to the smaller table does, as a manager is also an employee."""
        if other.parent == other.child or not set(link.columns) <= set(other.columns):
            return False
        if len(link.columns) == len(other.columns):
            sizes = [(len(self.tables[one.parent]), one.parent, one.keys) for one in (other, link)]
            return sizes[0] < sizes[1]
        return not ((self.rows[other] == NULL) & (self.rows[link] != NULL)).any()

    def _weakness(self, link: ForeignKey) -> tuple[float, float, bool]:
        """In a cycle, the link that gives way is the one that reaches least of its parent."""
        rows = self.rows[link]
        reached = len(np.unique(rows[rows >= 0])) / max(len(self.tables[link.parent]), 1)
        filled = np.count_nonzero(rows >= 0) / max(len(rows), 1)
        return -round(reached, 1), -round(filled, 1), link.child == self.spec.root


def with_parents(
    tables: Mapping[str, RelatedTable], links: Collection[ForeignKey]
) -> dict[str, RelatedTable]:
    parents = {n: written_parents((k for k in links if k.child == n), tables) for n in tables}
    return {n: own.model_copy(update={"parents": parents[n]}) for n, own in tables.items()}


def without_orphans(tables: Tables, links: Iterable[ForeignKey]) -> dict[str, pa.Table]:
    """Without the rows that point at nothing, and those that then do."""
    kept, links = dict(tables), list(links)
    waiting = list(links)
    while waiting:
        link = waiting.pop()
        if (is_orphan := referenced_rows(kept, link) == ORPHAN).any():
            kept[link.child] = chosen_rows(kept[link.child], ~is_orphan)
            waiting += [other for other in links if other.parent == link.child]
    return kept


def _owner(whose: Mapping[ForeignKey, np.ndarray], depths: Mapping[str | None, int]) -> ForeignKey:
    """`whose` has the root that each link leads to. The rows are those of the nearest root that
    most have, unless that is one of a few, such as whoever keeps a catalogue. Of the ways to that
    root the longest owns them: a payment is its rental's, as the rental is the customer's."""
    counts = {link: len(np.unique(roots[roots >= 0])) for link, roots in whose.items()}

    def distance(link: ForeignKey) -> tuple[float, bool, int]:
        filled = np.count_nonzero(whose[link] >= 0) / max(len(whose[link]), 1)
        return -round(filled, 1), 2 * counts[link] < max(counts.values()), depths[link.parent]

    roots = whose[min(whose, key=distance)]
    same = [k for k in whose if np.count_nonzero(whose[k] == roots) >= MIN_AGREEMENT * len(roots)]
    return max(same, key=lambda link: depths[link.parent])


def _parents_first(links: Collection[ForeignKey], names: Collection[str]) -> list[str] | None:
    """None if the links form a cycle."""
    parents: dict[str, list[str]] = {name: [] for name in names}
    for link in (link for link in links if link.parent != link.child):
        parents[link.child].append(link.parent)
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError:
        return None
