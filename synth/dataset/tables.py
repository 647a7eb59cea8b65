"""Tables with their foreign keys resolved to row numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from synth.dataset.graph import Graph, Link
from synth.dataset.keys import NULL, ORPHAN, Tables, parent_rows, referenced_rows, repeats
from synth.dataset.split import chosen_rows


@dataclass(frozen=True)
class Dataset:
    graph: Graph
    tables: Tables

    @cached_property
    def parents(self) -> dict[Link, np.ndarray]:
        return {link: parent_rows(self.graph, self.tables, link) for link in self.graph.links}

    @cached_property
    def owners(self) -> dict[str, np.ndarray]:
        """For each private row, the row that owns it. A loose row, such as a root or an order
        with no customer, has a negative number."""
        owners = {}
        for name, link in self.graph.owning.items():
            owners[name] = np.full(len(self.tables[name]), NULL)
            if link and link.child == name:
                owners[name] = self.parents[link]
            elif link:
                pointing = np.flatnonzero(self.parents[link] >= 0)
                owners[name][self.parents[link][pointing]] = pointing
        return owners

    def sole_links(self) -> list[Link]:
        """Links to a private table that reach most of its rows, and none of them twice."""
        return [
            link
            for link, rows in self.parents.items()
            if link.parent not in (link.child, *self.graph.public)
            and not repeats(rows).any()
            and (rows >= 0).sum() >= len(self.tables[link.parent]) / 2
        ]

    def families(self, people: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Whose each private row is. `people` says that of the roots, if some share a person.

        A loose row is a person of its own, unless only one family points at it.
        """
        families: dict[str, np.ndarray] = {}
        taken = 0
        for name in self.graph.owning:
            owners, owner = self.owners[name], self.graph.owner(name)
            own = np.arange(len(owners)) + taken
            taken += len(owners)
            if name == self.graph.root:
                families[name] = own if people is None else people
                continue
            own = self._with_named_parents(name, self._claimed(name, own, families), families)
            families[name] = looked_up(families[owner], owners, own) if owner else own
        return families

    def pointed_at(self, name: str, link: Link, families: Mapping[str, np.ndarray]) -> np.ndarray:
        """For each row of `name`, the family at which its own or an ancestor's `link` points.

        With no link, that is its own. All that are not here, as after a split, count as one.
        """
        rows = looked_up(
            self.parents[link], lineage(self.graph, self.owners, name, link.child), NULL
        )
        theirs = families.get(link.parent)
        if theirs is None:  # Each row of a table that is not learned is a person.
            after = max(int(own.max(initial=0)) for own in families.values()) + 1
            theirs = np.arange(len(self.tables[link.parent])) + after
        return looked_up(theirs, rows, np.where(rows == NULL, families[name], -1))

    def kept(self, masks: Mapping[str, np.ndarray]) -> "Dataset":
        """Only the masked rows, and of the rest those whose owner stays."""
        kept: dict[str, np.ndarray] = {}
        for name in self.graph.owning:
            kept[name] = masks.get(name, np.ones(len(self.tables[name]), bool))
            if owner := self.graph.owner(name):
                kept[name] = kept[name] & looked_up(kept[owner], self.owners[name], True)
        cut = {n: chosen_rows(self.tables[n], m) for n, m in kept.items() if not m.all()}
        return Dataset(self.graph, {**self.tables, **cut}) if cut else self

    def as_shown(self) -> "Dataset":
        """Without the columns of public tables that a release makes up or drops."""
        shown = {
            name: self.tables[name].select([c for c in own if c in self.tables[name].column_names])
            for name, own in self.graph.shown.items()
        }
        return Dataset(self.graph, {**self.tables, **shown}) if shown else self

    def without_orphans(self) -> "Dataset":
        """Without the rows whose link to their owner, or to a row that they own, is broken."""
        masks = {name: np.ones(len(self.tables[name]), bool) for name in self.graph.owning}
        for link in filter(None, self.graph.owning.values()):
            masks[link.child] &= self.parents[link] != ORPHAN
        return self if (kept := self.kept(masks)) is self else kept.without_orphans()

    def _claimed(self, name: str, own: np.ndarray, known: Mapping[str, np.ndarray]) -> np.ndarray:
        low, high = np.full(len(own), np.iinfo(np.int64).max), np.full(len(own), -1)
        for link, rows in self.parents.items():
            if link.parent == name and link.child in known:
                np.minimum.at(low, rows[rows >= 0], known[link.child][rows >= 0])
                np.maximum.at(high, rows[rows >= 0], known[link.child][rows >= 0])
        return np.where(low == high, low, own)

    def _with_named_parents(
        self, name: str, own: np.ndarray, known: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """A row belongs to the private row that it points at, also where a column names that."""
        for link in (late.link for late in self.graph.late):
            if link.child == name and link.when and link.parent not in self.graph.public:
                rows = referenced_rows(self.tables, link)
                theirs = known.get(link.parent)
                if theirs is None:  # Then the rows that share a parent go together.
                    theirs = np.zeros(len(self.tables[link.parent]), np.int64)
                    theirs[rows[rows >= 0]] = own[rows >= 0]
                own = looked_up(theirs, rows, own)
        return own


def looked_up(values: np.ndarray, rows: np.ndarray, absent: np.ndarray | float) -> np.ndarray:
    """`values[rows]`, with `absent` where a row number is negative."""
    found = values[np.maximum(rows, 0)] if len(values) else np.zeros(len(rows), values.dtype)
    return np.where(rows >= 0, found, absent)


def lineage(graph: Graph, owners: Mapping[str, np.ndarray], name: str, top: str) -> np.ndarray:
    """For each row of `name`, the row of its ancestor `top` that it descends from."""
    rows = np.arange(len(owners[name]))
    while name != top:
        if name not in owners:  # The rows descend from a loose one.
            return np.full(len(rows), NULL)
        rows, name = looked_up(owners[name], rows, NULL), graph.owner(name) or top
    return rows


def sibling_sets(graph: Graph, owners: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    """A number that the table's rows share with their siblings; negative for a loose row."""
    top = graph.siblings_under(name)
    return lineage(graph, owners, name, top) if top else owners[name]


def places(owners: np.ndarray) -> np.ndarray:
    """How many earlier rows have the same owner. A loose row has no siblings."""
    order = np.argsort(owners, kind="stable")
    found = np.empty(len(owners), np.int64)
    found[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    return np.where(owners >= 0, found, 0)


def taken_rows(column: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """Null where a row number is negative."""
    indices = pa.array(rows, pa.int64(), mask=rows < 0)
    if pa.types.is_string_view(column.type) or pa.types.is_binary_view(column.type):
        return column.cast(pa.large_binary()).take(indices).cast(column.type)  # no view kernel
    return column.take(indices)


def reordered(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return pa.table([taken_rows(column, rows) for column in table.columns], schema=table.schema)
