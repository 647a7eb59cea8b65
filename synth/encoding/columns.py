"""The edge between Arrow and the library: each kept column's format, and its made-up values."""

import base64
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.encoding import arrow
from synth.encoding.categories import CategoryFormat
from synth.encoding.numbers import NumberFormat
from synth.encoding.values import Frame, State, Values
from synth.errors import InputError
from synth.invented.inventors import Inventor, fit_inventor
from synth.invented.pool import Slot, no_room
from synth.invented.source import Source
from synth.people import People
from synth.roles import Treatment
from synth.seeds import derive_rng, derive_seed
from synth.spec.columns import Role
from synth.spec.fitting import FitSpec
from synth.stored import Stored
from synth.tables import plain_schema

Format = Annotated[NumberFormat | CategoryFormat, Field(discriminator="kind")]
# All that is learned of a made-up column is where it is null.
_NULLS_ONLY = CategoryFormat(levels=[], has_other=True)


class Columns(Stored):
    """`arrow_schema` is the output's schema in Arrow's own serial form, as base 64."""

    arrow_schema: str
    treatments: list[Treatment]
    formats: dict[str, Format]
    inventors: dict[str, Inventor]

    @classmethod
    def fit(
        cls, table: pa.Table, treatments: Sequence[Treatment], spec: FitSpec, people: People
    ) -> Self:
        min_rows = spec.protection.min_rows
        roles = {each.name: each.role for each in treatments if each.role != Role.DROP}
        if not roles:
            raise InputError("The table has no column to synthesize. Keep at least one.")
        schema = plain_schema(table.select(list(roles)).schema)
        inventors = {
            one.name: fit_inventor(
                Source(
                    one.name, table[one.name], people, one.role == Role.KEY, min_rows, spec.locale
                ),
                one.fake,
            )
            for one in treatments
            if one.fake and one.name in schema.names
        }
        return cls(
            arrow_schema=_serialized(schema),
            treatments=list(treatments),
            formats={
                name: _NULLS_ONLY
                if name in inventors
                else _fit_format(table[name], min_rows, people)
                for name in schema.names
            },
            inventors=inventors,
        )

    @classmethod
    def unprotected(cls, table: pa.Table) -> Self:
        """Formats that hold every value of `table`, for checking it. Never to be stored."""
        formats = {name: _fit_format(table[name], 1, None) for name in table.column_names}
        schema = _serialized(table.schema.remove_metadata())
        return cls(arrow_schema=schema, treatments=[], formats=formats, inventors={})

    @cached_property
    def output_schema(self) -> pa.Schema:
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.arrow_schema)))

    def plain_type(self, name: str) -> pa.DataType:
        return arrow.plain_type(self.output_schema.field(name).type)

    def rounded(self, frame: Frame) -> dict[str, Values]:
        """The frame as it will be written: checks must not see digits that a float32 loses."""
        rounded = dict(frame)
        for name in self.formats:
            own, kind = frame[name], self.plain_type(name)
            if own.numbers.dtype.kind == "f" and kind != pa.float64():
                numbers = own.numbers.astype(kind.to_pandas_dtype()).astype(np.float64)
                rounded[name] = Values(numbers, own.states)
        return rounded

    def read(self, table: pa.Table) -> dict[str, Values]:
        return {name: form.read(self._column(table, name)) for name, form in self.formats.items()}

    def write(self, frame: Frame, start: int, total: int, seed: int) -> pa.Table:
        """The rows from `start` on of a sample of `total`."""
        arrays = []
        for field in self.output_schema:
            name, values = field.name, frame[field.name]
            if name not in self.inventors:
                arrays.append(self.formats[name].write(values, field.type))
                continue
            slot = Slot(start, len(values), total, salt=derive_seed(seed, "key", name))
            made = self._invent(field, slot, seed)
            arrays.append(arrow.dressed(_nulled(made, values.states == State.NULL), field.type))
        return pa.Table.from_arrays(arrays, schema=self.output_schema)

    def _invent(self, field: pa.Field, slot: Slot, seed: int) -> pa.Array:
        name, most = field.name, arrow.most_levels(field.type)
        inventor, rng = self.inventors[name], derive_rng(seed, "text", name, slot.start)
        if most is None or slot.total <= most:
            return inventor.make(slot, rng)
        if any(one.name == name and one.role == Role.KEY for one in self.treatments):
            raise no_room(name, slot)
        # Every block draws from the same few values, or the whole would not fit the type.
        levels = inventor.make(Slot(0, most, most, slot.salt), derive_rng(seed, "levels", name))
        return levels.take(rng.integers(most, size=slot.count))

    def _column(self, table: pa.Table, name: str) -> pa.ChunkedArray:
        if name not in table.column_names:
            raise InputError(f"The table lacks the column {name!r} that the model was fitted on.")
        column, kind = table[name], self.plain_type(name)
        try:
            return column if arrow.plain_type(column.type) == kind else column.cast(kind)
        except pa.ArrowException:
            raise InputError(
                f"Column {name!r} is {column.type}, not {kind} as in fitting."
            ) from None


def _serialized(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def _fit_format(column: pa.ChunkedArray, min_rows: int, people: People) -> Format:
    if arrow.is_number(column.type) or arrow.is_time(column.type):
        return NumberFormat.fit(column, min_rows)
    return CategoryFormat.fit(column, min_rows, people)


def _nulled(array: pa.Array, nulls: np.ndarray) -> pa.Array:
    return pc.if_else(nulls, pa.scalar(None, array.type), array) if nulls.any() else array
