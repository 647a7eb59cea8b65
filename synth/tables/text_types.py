"""Real types for a table that is all text, such as a CSV file, judged on every row.

A column gets a type only if all its cells fit it, so that converting loses no value.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.columns import arrow
from synth.columns.written.amounts import Amounts, Point
from synth.columns.written.dates import Dates
from synth.columns.written.declared import (
    NONE,
    declared_writing,
    unclear_comma,
    unclear_order,
)
from synth.columns.written.epochs import Epochs
from synth.columns.written.layouts import Order
from synth.columns.written.patterns import fields
from synth.columns.written.readings import AmountReadings, DateReadings
from synth.columns.written.texts import by_distinct, is_blank, matches, trimmed
from synth.errors import InputError
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.storage.stored import Stored

# A phone number would lose its plus, and a float the last digits of a long whole number.
_PHONE = r"^\+\d[\d ]{7,}$"
_PAST_FLOATS = r"^-?\d{16,}$"
_WORDS = set(Fake) - {Fake.CODE, Fake.PHONE, Fake.CARD}
_INFINITIES = ("inf", "+inf", "-inf", "infinity", "-infinity")


class Flags(Stored):
    kind: Literal["flags"] = "flags"

    @property
    def type(self) -> pa.DataType:
        return pa.bool_()

    def read(self, texts: pa.Array) -> pa.Array:
        words = pa.array(["false", "true"], texts.type)
        return pc.index_in(pc.ascii_lower(trimmed(texts)), words).cast(pa.bool_())


Reader = Annotated[Dates | Amounts | Epochs | Flags, Field(discriminator="kind")]


class TextTypes(Stored):
    """How each column is read; None for one that stays text."""

    readers: dict[str, Reader | None]

    @property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema(
            (name, reader.type if reader else pa.string()) for name, reader in self.readers.items()
        )

    def convert(self, batch: pa.RecordBatch | pa.Table) -> pa.Table:
        """The batch may hold only some of the columns."""
        names = batch.schema.names
        return pa.table([_converted(batch[name], self.readers[name]) for name in names], names)


class TextTyper:
    """Is shown every batch, and remembers only which readings still fit each column."""

    def __init__(
        self, names: Sequence[str], columns: Mapping[str, ColumnSpec] | None = None
    ) -> None:
        specs = columns or {}
        self._columns = {name: _Column(name, specs.get(name, ColumnSpec())) for name in names}

    def see(self, batch: pa.RecordBatch | pa.Table) -> None:
        for name in batch.schema.names:
            if (column := self._columns[name]).is_open:
                texts = trimmed(pc.unique(column.surprises(arrow.plain(batch[name]))))
                if len(texts := texts.filter(~is_blank(texts))):
                    column.see(texts)

    def finish(self) -> TextTypes:
        """Raises an InputError, which names the spec key, for a column that reads in two ways."""
        seen = [column for column in self._columns.values() if column.has_values]
        orders = {order for column in seen for order in column.dates.settles()}
        points = {point for column in seen for point in column.amounts.settles()}
        readers = {name: one.reader(orders, points) for name, one in self._columns.items()}
        return TextTypes(readers=readers)


class _Column:
    def __init__(self, name: str, spec: ColumnSpec) -> None:
        self.dates, self.amounts, self.has_values = DateReadings(), AmountReadings(), False
        self._name, self._declared = name, declared_writing(name, spec.form)
        self._is_text = spec.form == NONE or spec.role == Role.DROP or spec.fake in _WORDS
        self._is_flag, self._has_long_numbers, self._has_infinity = True, False, False
        # A column that is not learned as a time or a number has no need of a settled reading.
        self._may_stay_text = bool(spec.fake) or spec.role not in (None, Role.TIME, Role.NUMBER)

    @property
    def is_open(self) -> bool:
        could_be_typed = self.dates.covers or self.amounts.misses or self._is_flag
        return not self._is_text and bool(could_be_typed)

    def surprises(self, texts: pa.Array) -> pa.Array:
        """Most cells of a column of numbers can be passed over after one quick test."""
        usual = self.amounts.unsurprising
        return texts.filter(~matches(texts, usual)) if usual else texts

    def see(self, texts: pa.Array) -> None:
        """A declared form that misses a cell leaves the column text, for fitting to judge."""
        if self._declared:
            self._is_text = bool(self._declared.read(texts).null_count)
            return
        self.has_values = True
        self._is_flag = self._is_flag and not Flags().read(texts).null_count
        if self.dates.covers:
            self.dates.see(texts)
        if self.amounts.misses:
            self._see_amounts(texts)

    def reader(self, orders: Collection[Order], points: Collection[Point]) -> Reader | None:
        if self._is_text or not self.has_values:
            return None if self._is_text else self._declared
        if self._is_flag:
            return Flags()
        if self.dates.covers:
            return self._dates(self.dates.orders(orders))
        return self._amounts(self.amounts.points(points)) if self.amounts.misses else None

    def _see_amounts(self, texts: pa.Array) -> None:
        if matches(texts, _PHONE).any():
            self.amounts.misses.clear()
            return
        if (is_infinite := _infinities(texts).is_valid()).true_count:
            self._has_infinity, texts = True, texts.filter(pc.invert(is_infinite))
        self._has_long_numbers |= bool(matches(texts, _PAST_FLOATS).any())
        self.amounts.see(texts)

    def _dates(self, orders: list[Order]) -> Dates | None:
        covers = [self.dates.covers[order].patterns for order in orders]
        if len(covers) > 1:
            self._refuse(unclear_order(self._name, [patterns[0] for patterns in covers]))
            return None
        patterns = sorted(covers[0], key=lambda pattern: -len(set(fields(pattern)) & set("HIz")))
        held = [set(fields(pattern)) for pattern in patterns]
        # No type holds a bare month, nor times of which only some have an offset.
        if not held[0] & set("dHI") or len({"z" in one for one in held if one & set("HI")}) > 1:
            return None
        return Dates(patterns=patterns)

    def _amounts(self, points: list[Point]) -> Amounts | None:
        if len(points) > 1:
            self._refuse(unclear_comma(self._name, self.amounts.unit))
            return None
        form = self.amounts.form(points[0])
        form = form.model_copy(update={"is_whole": form.is_whole and not self._has_infinity})
        return None if self._has_long_numbers and not form.is_whole else form

    def _refuse(self, message: str) -> None:
        if not self._may_stay_text:
            raise InputError(message)


def _converted(column: pa.Array | pa.ChunkedArray, reader: Reader | None) -> pa.Array:
    texts = arrow.plain(column)
    if reader is None:
        return pc.if_else(pc.equal(trimmed(texts), ""), None, texts).cast(pa.string())
    values = by_distinct(texts, reader.read)
    if values.type == pa.float64() and values.null_count > texts.null_count:
        return pc.coalesce(values, _infinities(trimmed(texts)))
    return values


def _infinities(texts: pa.Array) -> pa.Array:
    at = pc.index_in(pc.ascii_lower(texts), pa.array(_INFINITIES, texts.type))
    return pa.array(map(float, _INFINITIES), pa.float64()).take(at)
