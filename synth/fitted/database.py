"""What the rows of one table know of the tables that are drawn before it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from synth.columns.values import Values
from synth.context.catalog import Catalog
from synth.context.joined import Rows
from synth.context.steps import Above
from synth.context.tokens import ContextToken, gauges, level_token, mean_token, values_at
from synth.fitted.table import FittedTable
from synth.tables.related.database import lineage, looked_up
from synth.tables.related.graph import Graph
from synth.tables.related.keys import Tables

MAX_INHERITED = 40
MAX_SIBLING_GAUGES = 8


@dataclass(frozen=True)
class FittedDatabase:
    """A fitted database, less its networks."""

    graph: Graph
    fitted_tables: Mapping[str, FittedTable]
    catalogs: Mapping[str, Catalog]

    @classmethod
    def of(cls, graph: Graph, fitted_tables: Mapping[str, FittedTable], tables: Tables) -> Self:
        """`tables` has at least the public ones."""
        linked = {side.link.parent for fitted in fitted_tables.values() for side in fitted.links}
        public = linked.intersection(graph.public)
        return cls(
            graph, fitted_tables, {n: Catalog.of(tables[n], graph.tables[n].key) for n in public}
        )

    def above(self, name: str, above: Above, rows: Mapping[str, Rows]) -> Values:
        """An ancestor's column, for each row of `name`."""
        line = self.lineage(name, above.table, rows)
        return values_at(rows[above.table].frame[above.column], line)

    def lineage(self, name: str, top: str, rows: Mapping[str, Rows]) -> np.ndarray:
        return lineage(self.graph, {table: own.owners for table, own in rows.items()}, name, top)

    def inherited(self, name: str, rows: Mapping[str, Rows]) -> dict[str, ContextToken]:
        """The ancestors' rows, nearest first, and a summary of each elder sibling table."""
        cues: dict[str, ContextToken] = {}
        for top in self.graph.ancestors(name):
            line = self.lineage(name, top, rows)
            nearest = islice(rows[top].cues.items(), MAX_INHERITED - len(cues))
            cues |= {f"{top} {key}": cue.at(line) for key, cue in nearest}
        if owner := self.graph.owner(name):
            siblings = self.graph.owned(owner)
            for elder in siblings[: siblings.index(name)]:
                summary = self._summary(elder, rows[elder], len(rows[owner].owners))
                cues |= {f"{elder} {k}": cue.at(rows[name].owners) for k, cue in summary.items()}
        return cues

    def _summary(self, name: str, rows: Rows, owners: int) -> dict[str, ContextToken]:
        summary, fitted = {}, self.fitted_tables[name]
        for key, gauge in islice(gauges(rows.cues), MAX_SIBLING_GAUGES):
            known = (rows.owners >= 0) & ~np.isnan(gauge)
            sums = np.bincount(rows.owners[known], gauge[known], owners)
            summary[key] = mean_token(sums, np.bincount(rows.owners[known], minlength=owners))
        if fitted.order:
            level = level_token(rows.frame[fitted.order], fitted.support(fitted.order))
            owned = np.flatnonzero(rows.owners >= 0)
            for end, order in {"first": owned[::-1], "last": owned}.items():
                chosen = np.full(owners, -1)
                chosen[rows.owners[order]] = order
                summary[end] = level._replace(codes=looked_up(level.codes, chosen, level.size))
        return summary
