"""One real column, of which only noisy answers can be had. Each is paid for once."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.values import Allowed, State, Values
from synth.fitting.noisy.grids import noisy_decimals
from synth.fitting.noisy.histograms import number_histogram, tally_histogram
from synth.fitting.noisy.kinds import Kind, noisy_kind
from synth.fitting.noisy.purse import Purse
from synth.fitting.noisy.tallies import (
    SECOND_LOOK_PRICE,
    SURE,
    Tally,
    frequent_tally,
    listed_tally,
    number_counts,
    text_counts,
)
from synth.transform.histogram import Histogram
from synth.transform.numbers import NumberFormat

DISTINCT_PRICE = 0.05
# With more of its rows than this unaccounted for, a category gets a second look.
MOST_UNSEEN_SHARE = 0.03


class NoisyColumn:
    """`declared` are the values that the spec lists."""

    def __init__(
        self, field: pa.Field, cells: pa.ChunkedArray, declared: list[str] | None, purse: Purse
    ) -> None:
        self.field, self.declared, self.purse, self._cells = field, declared, purse, cells

    @cached_property
    def kind(self) -> Kind:
        """Of text."""
        return noisy_kind(self._cells, self.purse)

    @cached_property
    def distinct_share(self) -> float:
        """Distinct values over rows, or 0 if in doubt. A person adds no more values than rows."""
        distinct = int(arrow.codes(self._cells).max(initial=-1)) + 1
        told = self.purse.counts("kinds of columns", np.zeros(distinct, int), 1, DISTINCT_PRICE)
        count = float(told.counts[0])
        return count / self.purse.rows.counts if count > SURE * told.deviation else 0.0

    @cached_property
    def levels(self) -> Tally:
        """Of text or flags."""
        if arrow.is_text(self.field.type) and self.declared is None:
            return self._looked_at_twice(text_counts(self._cells, self.purse))
        cells = arrow.plain(self._cells)
        values = self.declared if arrow.is_text(self.field.type) else [False, True]
        places = pc.index_in(cells, pa.array(values, cells.type)).fill_null(-1).to_numpy()
        return listed_tally("declared values", places, self._nulls, values or [], self.purse)

    @cached_property
    def decimals(self) -> int | None:
        return None if self.declared else noisy_decimals(self._cells, self.purse)

    def presence(self) -> Histogram:
        """Of a column whose values are made up: how often it is null."""
        states: dict[State, float] = {State.OTHER: self.purse.rows.counts}
        if self.field.nullable:
            places = np.zeros(len(self._cells), int)
            tally = listed_tally("nulls", places, self._nulls, [0], self.purse)
            states = {State.OTHER: tally.values[0]} | tally.states
        return tally_histogram(Tally({}, states), self.field.nullable)

    def numbers(
        self, form: NumberFormat, listed: np.ndarray | None, bounds: Allowed | None
    ) -> Histogram:
        """`listed` are the declared values in ticks. With no `bounds` it is a category."""
        values, field = form.read(self._cells), self.field
        field = field.with_type(arrow.plain_type(field.type))
        is_float = pa.types.is_floating(field.type) and form.decimals is None
        if listed is not None:
            return tally_histogram(self._listed(values, listed), field.nullable, is_float)
        if bounds is None:
            tally = self._looked_at_twice(number_counts(values, self.purse))
            return tally_histogram(tally, field.nullable, is_float)
        tally = frequent_tally(number_counts(values, self.purse), self.purse)
        return number_histogram(values, tally, field, form, bounds, self.purse)

    @property
    def _nulls(self) -> np.ndarray:
        return np.asarray(arrow.plain(self._cells).is_null().to_numpy(zero_copy_only=False))

    def _listed(self, values: Values, listed: np.ndarray) -> Tally:
        places = np.searchsorted(listed, values.numbers).clip(max=len(listed) - 1)
        places = np.where(values.present & (listed[places] == values.numbers), places, -1)
        return listed_tally("declared values", places, self._nulls, listed.tolist(), self.purse)

    def _looked_at_twice(self, exact: dict[str, int]) -> Tally:
        tally = frequent_tally(exact, self.purse)
        is_short = tally.sure_rest > MOST_UNSEEN_SHARE * self.purse.rows.counts
        if is_short and self.purse.affords(SECOND_LOOK_PRICE):
            return frequent_tally(exact, self.purse, tally)
        return tally
