"""The fitted tables together, and what each is told of those that are drawn before it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from synth.context.joined import JoinedRows, Rows
from synth.context.public_table import PublicTable
from synth.context.tokens import ContextToken, level_token, mean_token, measures
from synth.dataset.graph import Graph
from synth.dataset.keys import Tables
from synth.dataset.tables import looked_up
from synth.fitted.table import FittedTable, link_key

MAX_INHERITED = 40
MAX_SIBLING_MEASURES = 8


@dataclass(frozen=True)
class FittedDataset:
    """A fitted database, less its networks."""

    graph: Graph
    fitted_tables: Mapping[str, FittedTable]
    public_tables: Mapping[str, PublicTable]

    @classmethod
    def of(cls, graph: Graph, fitted_tables: Mapping[str, FittedTable], tables: Tables) -> Self:
        """`tables` has at least the public ones."""
        sides = [side for fitted in fitted_tables.values() for side in fitted.links]
        public = {s.link.parent: s.is_joined for s in sides if s.link.parent in graph.public}
        return cls(
            graph,
            fitted_tables,
            {n: PublicTable.of(graph, tables, n, is_joined=public[n]) for n in public},
        )

    def lineage(self, name: str, top: str, rows: Mapping[str, Rows]) -> np.ndarray:
        return JoinedRows(self.graph, name, rows).lineage(top)

    def inherited(self, name: str, rows: Mapping[str, Rows]) -> dict[str, ContextToken]:
        """The ancestors' rows, nearest first, and a summary of each earlier sibling table."""
        tokens: dict[str, ContextToken] = {}
        for top in self.graph.ancestors(name):
            line = self.lineage(name, top, rows)
            nearest = islice(rows[top].tokens.items(), MAX_INHERITED - len(tokens))
            tokens |= {f"{top} {key}": token.at(line) for key, token in nearest}
            tokens |= {key: token.at(line) for key, token in self._looked_up(top, rows[top])}
        if owner := self.graph.owner(name):
            siblings = self.graph.owned(owner)
            for earlier in siblings[: siblings.index(name)]:
                summary = self._summary(earlier, rows[earlier], len(rows[owner].owners))
                tokens |= {
                    f"{earlier} {k}": one.at(rows[name].owners) for k, one in summary.items()
                }
        return tokens

    def _looked_up(self, name: str, rows: Rows) -> Iterator[tuple[str, ContextToken]]:
        """The traits of the public rows at which a table's rows point."""
        for link in (side.link for side in self.fitted_tables[name].links if side.is_joined):
            drawn = rows.frame[link_key(link)]
            ranks = np.where(drawn.present, drawn.numbers, -1)
            for trait, token in self.public_tables[link.parent].traits.items():
                yield f"{link} {trait}", token.at(ranks)

    def _summary(self, name: str, rows: Rows, owners: int) -> dict[str, ContextToken]:
        summary, fitted = {}, self.fitted_tables[name]
        for key, measure in islice(measures(rows.tokens), MAX_SIBLING_MEASURES):
            known = (rows.owners >= 0) & ~np.isnan(measure)
            sums = np.bincount(rows.owners[known], measure[known], owners)
            summary[key] = mean_token(sums, np.bincount(rows.owners[known], minlength=owners))
        if fitted.order:
            level = level_token(rows.frame[fitted.order], fitted.support(fitted.order))
            owned = np.flatnonzero(rows.owners >= 0)
            for end, order in {"first": owned[::-1], "last": owned}.items():
                chosen = np.full(owners, -1)
                chosen[rows.owners[order]] = order
                summary[end] = level._replace(codes=looked_up(level.codes, chosen, level.size))
        return summary
