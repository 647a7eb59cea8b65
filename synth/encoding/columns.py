"""The edge between Arrow and the library: each kept column's format, and its made-up values."""

import logging
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.columns.roles import Treatment
from synth.columns.values import Frame, State, Values
from synth.encoding.avoidance import Avoidance
from synth.encoding.categories import CategoryFormat
from synth.encoding.forms import Forms
from synth.encoding.numbers import NumberFormat
from synth.errors import InputError
from synth.fakers.groups import Groups
from synth.fakers.kinds import Faker, Grouped
from synth.fakers.names import Joined
from synth.fakers.pool import Slot, no_room
from synth.fakers.prose.writer import Prose
from synth.parsing import arrow
from synth.parsing.schema import deserialized
from synth.parsing.words import OTHER
from synth.seeds import derive_rng, derive_seed
from synth.spec.columns import Role
from synth.storage.stored import Stored

Format = Annotated[NumberFormat | CategoryFormat, Field(discriminator="kind")]
# Full names are put together from other made-up columns, and free text may repeat any.
_LATER: dict[type, int] = {Joined: 1, Prose: 2}

log = logging.getLogger(__name__)


class Columns(Stored):
    """All here is of the typed columns, which `forms` turns into the source's own at the edge."""

    arrow_schema: str
    treatments: list[Treatment]
    formats: dict[str, Format]
    fakers: dict[str, Faker]
    forms: Forms = Forms()
    avoidances: dict[str, Avoidance] = {}

    @cached_property
    def output_schema(self) -> pa.Schema:
        """Of the typed columns that are kept."""
        return deserialized(self.arrow_schema)

    @cached_property
    def written_schema(self) -> pa.Schema:
        """Of the rows that `write` gives."""
        return self.forms.written_schema(self.output_schema)

    def plain_type(self, name: str) -> pa.DataType:
        return arrow.plain_type(self.output_schema.field(name).type)

    def rounded(self, frame: Frame, given: Collection[str] = ()) -> dict[str, Values]:
        """The frame as it will be written: checks must not see digits that a float32 loses.

        `given` are the columns whose values the user chose, and which therefore stay.
        """
        rounded = dict(frame)
        for name, avoidance in self.avoidances.items():
            if name not in given:
                rounded[name] = avoidance.moved(frame[name])
        for name in self.formats:
            own, kind = frame[name], self.plain_type(name)
            if own.numbers.dtype.kind == "f" and kind != pa.float64():
                numbers = own.numbers.astype(kind.to_pandas_dtype()).astype(np.float64)
                rounded[name] = Values(numbers, own.states)
        return rounded

    def read(self, table: pa.Table) -> dict[str, Values]:
        table = self.forms.read(table)
        return {name: self.read_column(table, name) for name in self.formats}

    def read_column(self, typed: pa.Table, name: str) -> Values:
        return self.formats[name].read(self._column(typed, name))

    def write(
        self,
        frame: Frame,
        start: int,
        total: int,
        seed: int,
        groups: Mapping[str, Groups] | None = None,
    ) -> pa.Table:
        """The rows from `start` on of a sample of `total`. `groups` say which share some ids."""
        made = {
            field.name: self.formats[field.name].write(frame[field.name], field.type)
            for field in self.output_schema
            if field.name not in self.fakers
        }
        for name in sorted(self.fakers, key=lambda one: _LATER.get(type(self.fakers[one]), 0)):
            slot = Slot(start, len(frame[name]), total, salt=derive_seed(seed, "key", name))
            field, own = self.output_schema.field(name), (groups or {}).get(name)
            made[name] = self._with_blanks(name, self._fake(field, slot, seed, made, own), frame)
        arrays = [
            arrow.dressed(made[field.name], field.type)
            if field.name in self.fakers
            else made[field.name]
            for field in self.output_schema
        ]
        typed = pa.Table.from_arrays(arrays, schema=self.output_schema)
        return self.forms.write(typed, derive_rng(seed, "blanks", start))

    def _with_blanks(self, name: str, made: pa.Array, frame: Frame) -> pa.Array:
        """Where the model drew a null, or a blank of free text."""
        drawn = frame[name]
        if drawn.present.any():
            made = pc.if_else(drawn.present, self.formats[name].write(drawn, made.type), made)
        return _nulled(made, drawn.states == State.NULL)

    def _fake(
        self,
        field: pa.Field,
        slot: Slot,
        seed: int,
        made: dict[str, pa.Array],
        groups: Groups | None,
    ) -> pa.Array:
        name, most = field.name, arrow.most_levels(field.type)
        faker, rng = self.fakers[name], derive_rng(seed, "text", name, slot.start)
        if groups and isinstance(faker, Grouped):
            ids = faker.of_groups(groups, slot.salt, rng)
            if len(pc.unique(ids)) < len(np.unique(groups.rows)):
                log.warning("%r ran out of fresh ids, so some rows repeat a unique set.", name)
            return ids
        if most is None or slot.total <= most:
            if isinstance(faker, Prose):
                return faker.make(slot, rng, {one: _known(made[one]) for one in faker.columns})
            values = faker.make(slot, rng)
            if isinstance(faker, Joined):
                return faker.join([made[part] for part in faker.parts], values)
            return values
        if any(one.name == name and one.role == Role.KEY for one in self.treatments):
            raise no_room(name, slot)
        # Every block draws from the same few values, or the whole would not fit the type.
        levels = faker.make(Slot(0, most, most, slot.salt), derive_rng(seed, "levels", name))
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


def _known(values: pa.Array) -> pa.Array:
    """With null for the word that stands in for a rare value."""
    values = arrow.plain(values)
    return (
        pc.if_else(pc.equal(values, OTHER), None, values) if arrow.is_text(values.type) else values
    )


def _nulled(array: pa.Array, nulls: np.ndarray) -> pa.Array:
    return pc.if_else(nulls, pa.scalar(None, array.type), array) if nulls.any() else array
