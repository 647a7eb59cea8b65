"""One real table as fitting sees it, with the rows that it refers to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth.columns.values import Values
from synth.context.catalog import Catalog
from synth.context.steps import Above
from synth.context.tokens import values_at
from synth.fitted.table import FittedTable
from synth.tables.related.database import Database, lineage, places, sibling_sets
from synth.tables.related.graph import Link


@dataclass(frozen=True)
class RealRows:
    """`fitted_tables` and `frames` have every private table, and so far only its own columns."""

    name: str
    database: Database
    fitted_tables: Mapping[str, FittedTable]
    frames: Mapping[str, dict[str, Values]]
    catalogs: Mapping[str, Catalog]
    families: np.ndarray
    min_rows: int

    @property
    def fitted(self) -> FittedTable:
        return self.fitted_tables[self.name]

    @property
    def frame(self) -> dict[str, Values]:
        return self.frames[self.name]

    @property
    def owners(self) -> np.ndarray:
        return self.database.owners[self.name]

    @cached_property
    def sibling_sets(self) -> np.ndarray:
        return sibling_sets(self.database.graph, self.database.owners, self.name)

    @cached_property
    def places(self) -> np.ndarray:
        return places(self.sibling_sets)

    @cached_property
    def earlier(self) -> np.ndarray:
        """The row before each, or -1."""
        return np.where(self.places > 0, np.arange(len(self.places)) - 1, -1)

    def before(self, key: str) -> Values:
        return values_at(self.frame[key], self.earlier)

    def lineage(self, top: str) -> np.ndarray:
        return lineage(self.database.graph, self.database.owners, self.name, top)

    def above(self, above: Above, link: Link | None = None) -> Values:
        rows = self.database.parents[link] if link else self.lineage(above.table)
        return values_at(self.frames[above.table][above.column], rows)

    def are_many(self, rows: np.ndarray, least: int = 0) -> bool:
        """Whether enough families hold the masked rows for something to be said of them."""
        return len(np.unique(self.families[rows])) >= max(self.min_rows, least)
