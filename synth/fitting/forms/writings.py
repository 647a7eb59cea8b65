"""Which columns of text or whole numbers hold dates or amounts."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.written.amounts import Point
from synth.columns.written.declared import unclear_order
from synth.columns.written.layouts import Order
from synth.columns.written.readings import AmountReadings, DateReadings
from synth.columns.written.texts import is_blank, matches, spread, trimmed
from synth.errors import InputError
from synth.fitting.forms.amounts import are_amounts, styled_amounts
from synth.fitting.forms.cells import Cells, Reading
from synth.fitting.forms.dates import styled_dates
from synth.fitting.forms.integers import dated_writings
from synth.spec.columns import Role
from synth.transform.forms.written import cells_of

# Most columns are ruled out on this many rows, which is why a plain table costs next to nothing.
GLANCE_ROWS = 1000
_WRITTEN = r"^\D{0,24}\d.{0,50}$"


@dataclass
class Candidate:
    """A column with no declared form. `role` is the spec's, if it gives one."""

    cells: Cells
    role: Role | None
    doubt: str | None = None
    dates: DateReadings = field(default_factory=lambda: DateReadings(covers={}))
    amounts: AmountReadings = field(default_factory=lambda: AmountReadings(misses={}))

    def look(self) -> None:
        """Find the readings that fit its text, first at a glance and then on every value."""
        if not arrow.is_text(self.cells.field.type):
            return
        texts = self._glance()
        if 2 * matches(texts, _WRITTEN).sum() < max(len(texts), 1):
            return
        dates, amounts = DateReadings(), AmountReadings()
        dates.see(texts, len(texts) // 2)
        amounts.see(texts, len(texts) // 2)
        if dates.covers and self.role != Role.NUMBER:
            self.dates = DateReadings()
            self.dates.see(self.cells.filled, len(self.cells.filled) // 2)
        elif amounts.misses:
            self.amounts = AmountReadings()
            self.amounts.see(self.cells.filled, len(self.cells.filled) // 2)

    def reading(self, orders: Collection[Order], points: Collection[Point]) -> Reading | None:
        """`orders` and `points` are what the table's columns prove."""
        return next((one for one in self._readings(orders, points) if one.fits), None)

    def _readings(self, orders: Collection[Order], points: Collection[Point]) -> Iterator[Reading]:
        if self.dates.covers:
            yield from self._as_dates(self.dates.orders(orders))
        elif not arrow.is_text(self.cells.field.type):
            yield from self._as_dated_numbers(cells_of(spread(self.cells.column, GLANCE_ROWS)))
        else:
            if _are_digits(self._glance()) and _are_digits(self.cells.filled):
                digits = spread(self.cells.filled, GLANCE_ROWS)
                yield from self._as_dated_numbers(digits.cast(pa.int64()))
            if self.amounts.misses:
                yield from self._as_amounts(self.amounts.points(points)[0])

    def _as_amounts(self, point: Point) -> Iterator[Reading]:
        """Written back as it was read, 1,234 is right whichever mark its comma is."""
        plain = Reading(self.cells, form := self.amounts.form(point))
        if self.role == Role.NUMBER or (not self.role and are_amounts(plain, form)):
            yield Reading(self.cells, styled_amounts(plain, form))

    def _as_dates(self, orders: list[Order]) -> Iterator[Reading]:
        covers = [self.dates.covers[order] for order in orders]
        readings = [Reading(self.cells, styled_dates(self.cells, cover)) for cover in covers]
        if len(readings) == 1:
            yield readings[0]
        elif readings[0].fits:
            patterns = [styled_dates(self.cells, cover).patterns[0] for cover in covers]
            message = unclear_order(self.cells.field.name, patterns)
            if self.role:
                raise InputError(message)
            self.doubt = f"{message}. Until then it is treated as text, not as dates."

    def _as_dated_numbers(self, some: pa.Array) -> Iterator[Reading]:
        numbers = np.unique(some.drop_null().to_numpy())
        if self.role != Role.NUMBER:
            for writing in dated_writings(self.cells.field.name, numbers, self.role == Role.TIME):
                if self._is_whole() and _has_only_stand_ins(found := Reading(self.cells, writing)):
                    yield found

    def _is_whole(self) -> bool:
        blanks = arrow.plain(self.cells.column).is_null(nan_is_null=True).true_count
        return bool(len(self.cells.column) - self.cells.tally.rows.sum() == blanks)

    def _glance(self) -> pa.Array:
        column = self.cells.column
        # A view type has no kernel for taking rows.
        column = arrow.plain(column) if pa.types.is_string_view(column.type) else column
        texts = trimmed(pc.unique(arrow.plain(spread(column, GLANCE_ROWS))))
        texts = texts.filter(~is_blank(texts))
        is_sparse = len(texts) < 5 and len(column) > GLANCE_ROWS
        return spread(self.cells.filled if is_sparse else texts, 100)


def _are_digits(texts: pa.Array) -> bool:
    return bool(len(texts) and matches(texts, r"^-?[1-8]?\d{1,18}$").all())


def _has_only_stand_ins(reading: Reading) -> bool:
    """Whether the numbers that are no date are such as 0 or 99999999, but for a rare slip."""
    slips = ~reading.is_read & ~matches(reading.cells.texts, r"^-?(0+|1|9+)$")
    return bool((slips & reading.cells.is_filled).sum() <= 0.01 * reading.is_read.sum())
