"""The `Statistics` whose every answer is noisy, declared or a fixed default."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from synth.columns.roles import Treatment
from synth.columns.values import State
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Columns
from synth.encoding.conditions import condition
from synth.encoding.histogram import Histogram
from synth.errors import InputError
from synth.fakers.kinds import Faker, WholeNumbers
from synth.fitting.counted.fakers import fit_faker
from synth.fitting.counted.pools import free_pools
from synth.fitting.counted.real_column import RealColumn
from synth.fitting.noisy.column import NoisyColumn
from synth.fitting.noisy.counts import NoisyCounts
from synth.fitting.noisy.histograms import counts_histogram
from synth.fitting.noisy.rules import declared_bounds, public_plan
from synth.fitting.statistics import FrequentValues, Part, PartStatistics, Statistics
from synth.parsing import arrow
from synth.spec.columns import Fake, Role
from synth.spec.fitting import FitSpec
from synth.storage.stored import as_numbers

# Made-up numbers cannot avoid the real ones, so they are long, where real ids seldom are.
MAX_ID_DIGITS = 13


class NoisyStatistics(Statistics):
    def __init__(
        self, schema: pa.Schema, columns: Mapping[str, NoisyColumn], spec: FitSpec, rows: int
    ) -> None:
        self.schema, self._columns, self._spec, self._rows = schema, columns, spec, rows

    def frequent_values(self, name: str) -> FrequentValues:
        told = self._columns[name].levels
        return FrequentValues(list(told.values), told.sure_rest / self._rows)

    def decimals(self, name: str) -> int | None:
        return self._columns[name].decimals

    def faker(self, treatment: Treatment) -> Faker:
        """Shapes are left out: each kind of value is made up as for a column with no rows."""
        assert treatment.fake
        name, is_key = treatment.name, treatment.role == Role.KEY
        kind = self.schema.field(name).type
        if (limit := arrow.whole_limit(kind)) and treatment.fake != Fake.CARD:
            top, none = min(limit, 10**MAX_ID_DIGITS), np.zeros(0, np.int64)
            pools = [pool for low in (top // 10, 0) for pool in free_pools(none, low, top)]
            return WholeNumbers(name=name, is_unique=is_key, pools=pools)
        empty = pa.chunked_array([pa.nulls(0, kind)])
        return fit_faker(
            RealColumn(name, empty, None, is_key, 1, self._spec.locale), treatment.fake
        )

    def of_parts(self, columns: Columns, rng: np.random.Generator) -> PartStatistics:
        return NoisyParts(self._columns, columns, self._spec, self._rows)


class NoisyParts(PartStatistics):
    """Each column is one part, and nothing is known of how parts go together."""

    def __init__(
        self, noisy: Mapping[str, NoisyColumn], columns: Columns, spec: FitSpec, rows: int
    ) -> None:
        self.rows, self.plan, self._columns = rows, public_plan(columns, spec.rules), columns
        worked_out = {rewrite.column for rewrite in self.plan.rewrites}
        self.parts = {
            one.name: self._part(noisy[one.name], one)
            for one in columns.treatments
            if one.name in columns.formats and one.name not in worked_out
        }

    def _part(self, column: NoisyColumn, treatment: Treatment) -> Part:
        name, form = treatment.name, self._columns.formats[treatment.name]
        if treatment.fake:
            return Part(column.presence(), is_ordered=False)
        if isinstance(form, CategoryFormat):
            return Part(_levels_histogram(column, form), is_ordered=False)
        listed = declared_ticks(name, column.declared, self._columns) if column.declared else None
        bounds = None if treatment.role == Role.CATEGORY else declared_bounds(self.plan, name)
        return Part(column.numbers(form, listed, bounds), is_ordered=True)


def declared_ticks(name: str, values: list[str], columns: Columns) -> np.ndarray:
    allowed = [condition(name, "=", value, columns) for value in values]
    if not all(one.has_numbers for one in allowed):
        raise InputError(f"columns.{name}.values: one is null, or does not fit the column's type.")
    return as_numbers(sorted({one.low for one in allowed}))


def _levels_histogram(column: NoisyColumn, form: CategoryFormat) -> Histogram:
    if pa.types.is_null(column.field.type):
        return counts_histogram(NoisyCounts({}, {}), nullable=True)
    told = column.levels
    counts = {at: told.values[level] for at, level in enumerate(form.levels)}
    rest = told.sure_rest + sum(told.values.values()) - sum(counts.values())
    others = {State.OTHER: rest} if form.has_other and rest >= 1 else {}
    return counts_histogram(NoisyCounts(counts, told.states | others), column.field.nullable)
