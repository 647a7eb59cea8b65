"""All that fitting decided about one private table of a database."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from synth.columns.values import Values
from synth.constraints.plan import Plan
from synth.constraints.ties import Bound, Copy, Counter, Running, SideLink, Tie, Total
from synth.context.keys import column_of, part_of
from synth.context.steps import Above, Step
from synth.fitted.transformer import Transformer
from synth.spec.columns import Role
from synth.storage.stored import Stored
from synth.tables.related.graph import Link
from synth.transform.histogram import Histogram
from synth.transform.numbers import NumberFormat
from synth.transform.scale import Scale
from synth.transform.tokens import TokenEncoder


class FittedTable(Stored):
    """`transformer` has the table's own columns. `extra` encodes what else is drawn for a row:
    gaps, links, how many children it has, and which earlier row each of `echoes` repeats.

    A row's *twin* is the last earlier row of its parent that has the same `kinds`, such as the
    last payment of the same sort. `loose` is how many rows with no owner there are for each root,
    and `size` how many in all.
    """

    transformer: Transformer
    order: str | None = None
    extra: dict[str, TokenEncoder] = {}
    steps: list[Step] = []
    bounds: list[Bound] = []
    counters: list[Counter] = []
    copies: list[Copy] = []
    running: list[Running] = []
    totals: list[Total] = []
    links: list[SideLink] = []
    counts: list[str] = []
    has_siblings: bool = False
    kinds: list[str] = []
    echoes: list[str] = []
    seasons: dict[str, list[int]] = {}
    """For some keys, how many rows back further values are told, such as a week's."""
    recurring: list[str] = []
    """Made-up columns whose values come back within a parent, as a payee's account does."""
    loose: float = 0.0
    size: float = 1.0

    @cached_property
    def encoders(self) -> dict[str, TokenEncoder]:
        own = self.transformer.encoders
        return {k: e for k, e in own.items() if isinstance(e, TokenEncoder)} | self.extra

    @cached_property
    def scales(self) -> dict[str, Scale]:
        columns = self.transformer.columns
        return {
            name: Scale.of(columns.output_schema.field(name).type, form)
            for name, form in columns.formats.items()
            if isinstance(form, NumberFormat)
        }

    @cached_property
    def aboves(self) -> list[Above]:
        """The ancestors' columns that this table's rows are tied to."""
        named = [step.anchor for step in self.steps] + [bound.above for bound in self.bounds]
        return list({above.key: above for above in named if above}.values())

    @cached_property
    def plan_after(self) -> Plan:
        """The relations within a row, once the balances and totals have been worked out."""
        plan, fixed = self.transformer.plan, {tie.column for tie in (*self.running, *self.totals)}
        if not fixed:
            return plan
        kept = [rewrite for rewrite in plan.rewrites if column_of(rewrite.column) not in fixed]
        return Plan.model_validate(plan.model_dump() | {"rewrites": kept})

    @property
    def worked_out(self) -> set[str]:
        """The columns that follow from other rows."""
        return {tie.column for tie in (*self.counters, *self.copies, *self.running, *self.totals)}

    @property
    def ties(self) -> list[Tie]:
        bounds = [*self.bounds, *(side.bound for side in self.links if side.bound)]
        return [*bounds, *self.counters, *self.copies, *self.running, *self.totals]

    @property
    def fresh_columns(self) -> list[str]:
        """The made-up columns that differ in every row."""
        treatments = self.transformer.columns.treatments
        return [one.name for one in treatments if one.role == Role.KEY]

    def changed(self, **fields: Any) -> "FittedTable":
        """Unlike `model_copy`, it carries over nothing that was cached."""
        return FittedTable(**{key: getattr(self, key) for key in FittedTable.model_fields} | fields)

    def support(self, column: str) -> Histogram:
        """The values that protection lets the column take."""
        return self.transformer.plan.supports.get(column) or self.encoders[column].histogram

    def ends(self, column: str) -> tuple[Any, Any]:
        """The least and the greatest number in its support."""
        return ends_of(self.support(column))

    def is_within(self, column: str, values: Values) -> np.ndarray:
        low, high = self.ends(column)
        return ~values.present | ((values.numbers >= low) & (values.numbers <= high))

    def fits_type(self, column: str, values: Values) -> np.ndarray:
        kind = self.transformer.columns.plain_type(column)
        most = 10**kind.precision - 1 if pa.types.is_decimal(kind) else np.inf
        if pa.types.is_integer(kind):
            most = np.iinfo(kind.to_pandas_dtype()).max
        return np.abs(values.numbers) <= most

    def is_free(self, column: str) -> bool:
        """Whether the column is learned from nothing but its own parts, so that it can be set."""
        rewrite = next((r for r in self.transformer.plan.rewrites if r.column == column), None)
        is_own = rewrite is None or all(column_of(key) == column for key in rewrite.inputs)
        return is_own and column not in self.transformer.columns.inventors

    def parts_of(self, column: str, values: Values) -> dict[str, Values]:
        """What the network draws in place of a free column."""
        frame = {column: values}
        for rewrite in self.transformer.plan.rewrites:
            if rewrite.column == column:
                frame |= rewrite.split(frame)
        return {key: own for key, own in frame.items() if key in self.encoders}

    def describe(self) -> list[str]:
        ordered = [f"{self.order!r} never falls within a parent"] if self.order else []
        return [*self.plan_after.describe(), *ordered, *(tie.describe() for tie in self.ties)]


def ends_of(histogram: Histogram) -> tuple[Any, Any]:
    edges = histogram.ranges.edges.tolist() if histogram.ranges else []
    numbers = [
        *histogram.exact[:1].tolist(),
        *histogram.exact[-1:].tolist(),
        *edges[:1],
        *edges[-1:],
    ]
    return min(numbers, default=0), max(numbers, default=0)


def link_key(link: Link) -> str:
    """The rank of a public row; of a private one, only whether there is one."""
    return part_of(str(link), "link")


def count_key(link: Link) -> str:
    """How many rows the link ties to this one."""
    return part_of(str(link), "count")


def echo_key(key: str) -> str:
    return part_of(key, "repeats")


def lag_key(column: str) -> str:
    """How many of the parent's values back a made-up one was last used; 0 for a new one."""
    return part_of(column, "lag")
