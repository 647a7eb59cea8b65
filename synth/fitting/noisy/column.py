"""One real column, of which only noisy answers can be had. Each is paid for once."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.values import Allowed, State, Values
from synth.encoding.histogram import Histogram
from synth.encoding.numbers import NumberFormat
from synth.fitting.noisy.column_budget import ColumnBudget
from synth.fitting.noisy.counts import (
    SECOND_LOOK_COST,
    SIGMAS,
    NoisyCounts,
    frequent_counts,
    listed_counts,
    number_counts,
    text_counts,
)
from synth.fitting.noisy.grids import noisy_decimals
from synth.fitting.noisy.histograms import counts_histogram, number_histogram
from synth.fitting.noisy.kinds import Kind, noisy_kind
from synth.parsing import arrow

DISTINCT_COST = 0.05
# With more of its rows than this unaccounted for, a category gets a second look.
MAX_UNSEEN_SHARE = 0.03


class NoisyColumn:
    """`declared` are the values that the spec lists."""

    def __init__(
        self,
        field: pa.Field,
        cells: pa.ChunkedArray,
        declared: list[str] | None,
        budget: ColumnBudget,
    ) -> None:
        self.field, self.declared, self.budget, self._cells = field, declared, budget, cells

    @cached_property
    def kind(self) -> Kind:
        """Of text."""
        return noisy_kind(self._cells, self.budget)

    @cached_property
    def distinct_share(self) -> float:
        """Distinct values over rows, or 0 if in doubt. A person adds no more values than rows."""
        distinct = int(arrow.codes(self._cells).max(initial=-1)) + 1
        told = self.budget.counts("kinds of columns", np.zeros(distinct, int), 1, DISTINCT_COST)
        count = float(told.counts[0])
        return count / self.budget.rows.counts if count > SIGMAS * told.deviation else 0.0

    @cached_property
    def levels(self) -> NoisyCounts:
        """Of text or flags."""
        if arrow.is_text(self.field.type) and self.declared is None:
            return self._looked_at_twice(text_counts(self._cells, self.budget))
        cells = arrow.plain(self._cells)
        values = self.declared if arrow.is_text(self.field.type) else [False, True]
        places = pc.index_in(cells, pa.array(values, cells.type)).fill_null(-1).to_numpy()
        return listed_counts("declared values", places, self._nulls, values or [], self.budget)

    @cached_property
    def decimals(self) -> int | None:
        return None if self.declared else noisy_decimals(self._cells, self.budget)

    def presence(self) -> Histogram:
        """Of a column whose values are made up: how often it is null."""
        states: dict[State, float] = {State.OTHER: self.budget.rows.counts}
        if self.field.nullable:
            places = np.zeros(len(self._cells), int)
            told = listed_counts("nulls", places, self._nulls, [0], self.budget)
            states = {State.OTHER: told.values[0]} | told.states
        return counts_histogram(NoisyCounts({}, states), self.field.nullable)

    def numbers(
        self, form: NumberFormat, listed: np.ndarray | None, bounds: Allowed | None
    ) -> Histogram:
        """`listed` are the declared values in ticks. With no `bounds` it is a category."""
        values, field = form.read(self._cells), self.field
        field = field.with_type(arrow.plain_type(field.type))
        is_float = pa.types.is_floating(field.type) and form.decimals is None
        if listed is not None:
            return counts_histogram(self._listed(values, listed), field.nullable, is_float)
        if bounds is None:
            told = self._looked_at_twice(number_counts(values, self.budget))
            return counts_histogram(told, field.nullable, is_float)
        told = frequent_counts(number_counts(values, self.budget), self.budget)
        return number_histogram(values, told, field, form, bounds, self.budget)

    @property
    def _nulls(self) -> np.ndarray:
        return np.asarray(arrow.plain(self._cells).is_null().to_numpy(zero_copy_only=False))

    def _listed(self, values: Values, listed: np.ndarray) -> NoisyCounts:
        places = np.searchsorted(listed, values.numbers).clip(max=len(listed) - 1)
        places = np.where(values.present & (listed[places] == values.numbers), places, -1)
        return listed_counts("declared values", places, self._nulls, listed.tolist(), self.budget)

    def _looked_at_twice(self, exact: dict[str, int]) -> NoisyCounts:
        told = frequent_counts(exact, self.budget)
        is_short = told.sure_rest > MAX_UNSEEN_SHARE * self.budget.rows.counts
        if is_short and self.budget.affords(SECOND_LOOK_COST):
            return frequent_counts(exact, self.budget, told)
        return told
