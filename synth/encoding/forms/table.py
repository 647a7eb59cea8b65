"""The forms of a whole table."""

from collections.abc import Collection, Sequence
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from synth.encoding.forms.bands import Bands
from synth.encoding.forms.binary import Binary
from synth.encoding.forms.documents import Json
from synth.encoding.forms.fields import Fields
from synth.encoding.forms.levels import Levels, PandasLevels
from synth.encoding.forms.periods import Periods
from synth.encoding.forms.stand_ins import StandIns
from synth.encoding.forms.step import Column
from synth.encoding.forms.structs import Struct
from synth.encoding.forms.written import Written
from synth.errors import InputError
from synth.parsing.schema import dtype_hints, empty_table, with_dtype_hints
from synth.storage.stored import Stored

AnyStep = Written | Bands | Binary | Json | Fields | Struct | Periods | Levels | StandIns


class Forms(Stored):
    """`steps` are read in order and written in reverse, so a struct can hold bytes that hold dates.

    `hints` are pandas' dtypes for the columns that the steps change.
    """

    steps: list[Annotated[AnyStep, Field(discriminator="kind")]] = []
    hints: list[dict[str, object]] = []
    notices: list[str] = []
    """Doubts and losses in finding the forms, for whoever runs the release. None quotes a cell."""

    @classmethod
    def of(cls, steps: list[AnyStep], source: pa.Schema, notices: Sequence[str] = ()) -> Self:
        names = {step.name for step in steps}
        coded = {one.name for one in steps if isinstance(one, Levels) and one.has_pandas_levels}
        hints = [
            hint | {"numpy_type": PandasLevels.name} if hint["name"] in coded else hint
            for hint in dtype_hints(source)
            if hint["name"] in names
        ]
        return cls(steps=steps, hints=hints, notices=list(notices))

    def read(self, table: pa.Table, only: Collection[str] | None = None) -> pa.Table:
        """The table with plain types. Columns that are absent or already typed are left alone.

        `only` are the typed columns that the caller needs, if it does not need them all.
        """
        needed = set(map(self.source_name, only or ()))
        for step in self.steps:
            if only is not None and self.source_name(step.name) not in needed:
                continue
            if step.name in table.column_names and step.applies_to(table[step.name].type):
                table = _replaced(table, [step.name], step.read(table[step.name]))
                hints = [hint for hint in dtype_hints(table.schema) if hint["name"] != step.name]
                table = table.replace_schema_metadata(
                    with_dtype_hints(table.schema, hints).metadata
                )
        return table

    def write(self, table: pa.Table, rng: np.random.Generator) -> pa.Table:
        """The inverse of `read`. `rng` chooses among a column's ways to write a blank."""
        for step in reversed(self.steps):
            if names := [name for name in step.typed_names if name in table.column_names]:
                table = _replaced(table, names, [step.write(table.select(names), rng)])
        if hints := [hint for hint in self.hints if hint["name"] in table.column_names]:
            schema = with_dtype_hints(table.schema, dtype_hints(table.schema) + hints)
            table = table.replace_schema_metadata(schema.metadata)
        return table

    def typed_schema(self, source: pa.Schema) -> pa.Schema:
        return self.read(empty_table(source)).schema if self.steps else source

    def written_schema(self, typed: pa.Schema) -> pa.Schema:
        return (
            self.write(empty_table(typed), np.random.default_rng(0)).schema if self.steps else typed
        )

    def typed_names(self, name: str) -> list[str]:
        """The columns that a source column becomes."""
        names = [name]
        for step in self.steps:
            names = [
                new for old in names for new in (step.typed_names if old == step.name else [old])
            ]
        return names

    def source_name(self, name: str) -> str:
        """The source column that a typed one comes from."""
        for step in reversed(self.steps):
            name = step.name if name in step.typed_names else name
        return name

    def describe(self) -> dict[str, str]:
        return {step.name: step.describe() for step in self.steps}

    def plainly(self, name: str, text: str) -> str:
        """A value in a condition, which may be in the source's form, as the typed column's."""
        for step in self.steps:
            text = step.plainly(text) if step.name == name else text
        return text


def _replaced(table: pa.Table, names: list[str], columns: list[Column]) -> pa.Table:
    """With `columns` where the first of `names` was."""
    at = min(map(table.column_names.index, names))
    whole = list(zip(table.schema, table.columns, strict=True))
    others = [(field, values) for field, values in whole if field.name not in names]
    taken = {field.name for field, _ in others}
    if clash := next((field.name for field, _ in columns if field.name in taken), None):
        raise InputError(f"{clash!r} names both a column and a struct's field. Rename one.")
    fields, arrays = zip(*others[:at], *columns, *others[at:], strict=True)
    return pa.Table.from_arrays(list(arrays), schema=pa.schema(fields, table.schema.metadata))
