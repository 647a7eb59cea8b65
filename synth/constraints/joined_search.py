"""What the search across rows looks at: a real table's rows, joined to their context."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth.constraints.base import Formula, Rewrite, depends, is_free
from synth.context.joined import JoinedRows
from synth.context.keys import Join, To
from synth.context.steps import ContextTime
from synth.encoding.columns import Columns
from synth.encoding.histogram import Histogram
from synth.encoding.scale import Scale, scales_of

MAX_NUMBERS = 30
# A constraint across rows counts if this many families show it.
MIN_FAMILIES = 20
# It may be broken in this share of the cases in which unrelated values would break it.
MAX_BROKEN = 0.02


@dataclass(eq=False, kw_only=True)
class JoinedSearch(JoinedRows):
    """`columns` and `all_supports` have every private table. `rewrites` are this one's."""

    columns: Mapping[str, Columns]
    rewrites: Mapping[str, Rewrite]
    all_supports: Mapping[str, Mapping[str, Histogram]]
    families: np.ndarray
    min_rows: int

    @property
    def supports(self) -> Mapping[str, Histogram]:
        return self.all_supports[self.name]

    @cached_property
    def scales(self) -> dict[str, Scale]:
        return scales_of(self.columns[self.name])

    @cached_property
    def numbers(self) -> list[str]:
        """The columns that may be added up."""
        plain = (name for name, scale in self.scales.items() if scale.measures == "number")
        return [name for name in plain if self.frame[name].numbers.dtype != object][:MAX_NUMBERS]

    @property
    def ancestors(self) -> list[Join]:
        return [Join(To.ANCESTOR, table) for table in self.graph.ancestors(self.name)]

    def times_of(self, joins: list[Join]) -> list[ContextTime]:
        return [
            ContextTime(key=join.key(column), scale=scale)
            for join in joins
            for column, scale in scales_of(self.columns[join.table]).items()
            if scale.is_instant
        ]

    def are_many(self, rows: np.ndarray, least: int = 0) -> bool:
        """Whether enough families hold the masked rows for something to be said of them."""
        return len(np.unique(self.families[rows])) >= max(self.min_rows, least)

    def shows(self, is_broken: np.ndarray, by_chance: np.ndarray) -> bool:
        """Whether a constraint counts: many families would break it `by_chance`, and those that do
        are too few to be shown. One alone never decides."""
        broken, expected = (len(np.unique(self.families[rows])) for rows in (is_broken, by_chance))
        is_rare = broken <= max(1, MAX_BROKEN * expected) and broken < self.min_rows
        return is_rare and expected >= max(self.min_rows, MIN_FAMILIES)

    @property
    def is_sorted(self) -> bool:
        """Whether fitting put siblings in the order of their key, which a release need not keep."""
        graph, name = self.graph, self.name
        return bool(graph.own_key(name)) and not (
            graph.fresh_column(name) or graph.tables[name].order
        )

    def is_computed(self, column: str) -> bool:
        rewrite = self.rewrites.get(column)
        return isinstance(rewrite, Formula) and not rewrite.has_rest

    def dependents(self, columns: Collection[str]) -> set[str]:
        """The columns, and those that are rebuilt from them."""
        return {c for c in self.supports if any(depends(self.rewrites, c, on) for on in columns)}

    def is_free(self, column: str) -> bool:
        return is_free(self.rewrites, self.columns[self.name], column)

    def can_set(self, column: str, *inputs: str) -> bool:
        """Not if a formula gives the column, or if one of the `inputs` is rebuilt from it."""
        is_circular = any(depends(self.rewrites, key, column) for key in inputs)
        return not (is_circular or isinstance(self.rewrites.get(column), Formula))


def rounding_slack(numbers: np.ndarray) -> float:
    """How far rounding may move a sum: one tick, unless the numbers are very small."""
    size = float(np.median(np.abs(numbers))) if len(numbers) else 0.0
    return 1e-6 * size if numbers.dtype.kind == "f" else float(size >= 100)
