"""Carried and drawn rows together. Their keys may clash, so they are linked by row number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth.columns.values import concatenated
from synth.context.joined import Rows
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import NULL, ORPHAN
from synth.dataset.tables import lineage, looked_up, reordered
from synth.release.continuity.growth import CannotContinue

ByTable = dict[str, np.ndarray]


@dataclass(frozen=True)
class Stack:
    """The private tables as they are learned: written in `tables`, without learned foreign keys,
    and read in `rows`. `parents` has the links that own nothing."""

    graph: Graph
    tables: dict[str, pa.Table]
    rows: dict[str, Rows]
    parents: dict[Link, np.ndarray]
    is_carried: ByTable

    @property
    def owners(self) -> ByTable:
        return {name: own.owners for name, own in self.rows.items()}

    def size(self, name: str) -> int:
        return len(self.rows[name].owners)

    def lineage(self, name: str, top: str) -> np.ndarray:
        return lineage(self.graph, self.owners, name, top)

    def descended(self, masks: Mapping[str, np.ndarray]) -> ByTable:
        """The rows that pass their table's mask, if it has one, and whose ancestors all do."""
        found: ByTable = {}
        for name in self.graph.drawing_order:
            found[name] = masks.get(name, np.ones(self.size(name), bool))
            if owner := self.graph.owner(name):
                found[name] = found[name] & looked_up(found[owner], self.rows[name].owners, True)
        return found

    def any_below(self, top: str, masks: Mapping[str, np.ndarray]) -> np.ndarray:
        """Which rows of `top` are masked, or have a descendant that is."""
        found = np.zeros(self.size(top), bool)
        for name in self.graph.tree(top):
            above = self.lineage(name, top)[masks[name]]
            found[above[above >= 0]] = True
        return found

    def kept(self, masks: Mapping[str, np.ndarray]) -> "Stack":
        return self.taken({n: np.flatnonzero(own) for n, own in self.descended(masks).items()})[0]

    def taken(self, at: ByTable, owners: ByTable | None = None) -> tuple["Stack", ByTable]:
        """The rows `at`, each owner's together, and the order that this puts `at` in. They may be
        given other `owners`. A link to a row that is not taken becomes ORPHAN."""
        rows, orders, numbers = {}, {}, ByTable()
        for name in self.graph.drawing_order:
            above = (owners or {}).get(name, self.rows[name].owners[at[name]])
            if owner := self.graph.owner(name):
                above = looked_up(numbers[owner], above, NULL)
            order = orders[name] = np.argsort(above, kind="stable")
            numbers[name] = np.full(self.size(name), ORPHAN)
            numbers[name][own := at[name][order]] = np.arange(len(order))
            rows[name] = Rows(above[order], {k: v[own] for k, v in self.rows[name].frame.items()})
        at = {name: at[name][order] for name, order in orders.items()}
        parents = {link: own[at[link.child]] for link, own in self.parents.items()}
        for link in (link for link in parents if link.parent in numbers):
            parents[link] = looked_up(numbers[link.parent], parents[link], parents[link])
        tables = {name: reordered(self.tables[name], own) for name, own in at.items()}
        is_carried = {name: self.is_carried[name][own] for name, own in at.items()}
        return Stack(self.graph, tables, rows, parents, is_carried), orders


def stacked(parts: Sequence[Stack], *, is_numbered: bool = False) -> Stack:
    """With `is_numbered`, their links already count the rows of the whole."""
    graph, names = parts[0].graph, list(parts[0].rows)

    def joined(pointing: list[np.ndarray], parent: str | None) -> np.ndarray:
        sizes = [one.size(parent) if parent in names and not is_numbered else 0 for one in parts]
        pairs = zip(pointing, np.cumsum([0, *sizes[:-1]]), strict=True)
        return np.concatenate([np.where(own >= 0, own + start, own) for own, start in pairs])

    rows = {
        name: Rows(
            joined([one.rows[name].owners for one in parts], graph.owner(name)),
            concatenated([one.rows[name].frame for one in parts]),
        )
        for name in names
    }
    return Stack(
        graph,
        {name: _concatenated([one.tables[name] for one in parts]) for name in names},
        rows,
        {k: joined([one.parents[k] for one in parts], k.parent) for k in parts[0].parents},
        {name: np.concatenate([one.is_carried[name] for one in parts]) for name in names},
    )


def _concatenated(tables: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables).unify_dictionaries()
    except pa.ArrowInvalid:
        raise CannotContinue("a dictionary's type has no room for more values") from None
