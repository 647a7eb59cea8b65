"""A row in a few coarse codes: its columns, its ancestors', and those of the public rows that
either looks up. A second parent is chosen by these, and the gate compares them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from synth.context.joined import JoinedRows
from synth.context.keys import Join, To
from synth.context.public_table import PublicTable
from synth.context.tokens import LEVELS, level_token
from synth.dataset.graph import Link
from synth.dataset.tables import looked_up
from synth.fitted.table import FittedTable

MAX_COLUMNS = 20

Codes = dict[str, np.ndarray]


@dataclass(frozen=True)
class Traits:
    """A number falls in one of `bins` by its rank, and a category in one of `levels` by its
    count, with the rest in one more. Where there is no such row, the code is negative."""

    fitted_tables: Mapping[str, FittedTable]
    public_tables: Mapping[str, PublicTable]
    bins: int = 16
    levels: int = 64

    def of(self, rows: JoinedRows) -> Codes:
        found = self.own(rows)
        for link in rows.graph.side_links(rows.name):
            if link.parent in rows.graph.public:
                found |= _joined(Join.along(link), self.of_parents(rows, link))
        if owner := rows.graph.owner(rows.name):
            above = self.of(rows_of(rows, owner))
            found |= _joined(Join(To.ANCESTOR, owner), taken(above, rows.owners))
        return found

    def own(self, rows: JoinedRows) -> Codes:
        fitted, found = self.fitted_tables[rows.name], {}
        columns = fitted.transformer.columns
        for column in [c for c in columns.formats if c not in columns.fakers][:MAX_COLUMNS]:
            own, support = rows.frame[column], fitted.support(column)
            if column in fitted.scales:
                found[column] = level_token(own, support).codes * self.bins // LEVELS
            else:
                ranks = np.argsort(np.argsort(-support.counts, kind="stable"))
                cells = support.nearest_cells(own)
                found[column] = looked_up(np.minimum(ranks, self.levels), cells, self.levels)
        return found

    def of_parents(self, rows: JoinedRows, link: Link) -> Codes:
        """For each row of the link's child."""
        if not (public_table := self.public_tables.get(link.parent)):
            return taken(self.of(rows_of(rows, link.parent)), rows.parents[link])
        coarse = {
            name: codes * self.bins // LEVELS if ordered else np.minimum(codes, self.levels)
            for name, (codes, _, ordered) in public_table.traits.items()
        }
        return taken(coarse, looked_up(public_table.ranks, rows.parents[link], -1))


def rows_of(rows: JoinedRows, table: str) -> JoinedRows:
    return JoinedRows(rows.graph, table, rows.rows, rows.parents, rows.tables)


def taken(traits: Codes, rows: np.ndarray) -> Codes:
    return {name: looked_up(codes, rows, -1) for name, codes in traits.items()}


def strength(left: np.ndarray, right: np.ndarray) -> float:
    """Cramer's V squared, less what chance gives, over the rows that have both codes."""
    has_both = (left >= 0) & (right >= 0)
    left, right, width = left[has_both], right[has_both], right.max(initial=0) + 1
    table = np.bincount(left * width + right, minlength=(left.max(initial=0) + 1) * width)
    table = table.reshape(-1, width)
    table = table[table.any(1)][:, table.any(0)]
    if min(table.shape) < 2:
        return 0.0
    phi = (table**2 / np.outer(table.sum(1), table.sum(0))).sum() - 1
    by_chance = (table.shape[0] - 1) * (table.shape[1] - 1) / len(left)
    return max(float(phi - by_chance), 0.0) / (min(table.shape) - 1)


def _joined(join: Join, traits: Codes) -> Codes:
    return {join.key(name): codes for name, codes in traits.items()}
