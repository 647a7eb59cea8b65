"""A struct as one column a field."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.texts import mask


class Struct(Step):
    """The field `b` of `a` becomes the column `a.b`.

    With `has_flag`, a column `a` is true where the struct is there, and null where it is null.
    """

    kind: Literal["struct"] = "struct"
    has_flag: bool

    @property
    def typed_names(self) -> list[str]:
        return [self.name] * self.has_flag + self.field_names

    @property
    def field_names(self) -> list[str]:
        return [self._name_of(child) for child in self._children]

    def describe(self) -> str:
        return "a struct, learned field by field"

    def applies_to(self, kind: pa.DataType) -> bool:
        return arrow.is_struct(kind)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        structs = column.combine_chunks()
        structs = getattr(structs, "storage", structs)
        columns: list[Column] = [
            (pa.field(self._name_of(child), child.type, child.nullable or self.has_flag), values)
            for child, values in zip(structs.type, structs.flatten(), strict=True)
        ]
        flag = pa.field(self.name, pa.bool_()), pc.if_else(structs.is_valid(), True, None)
        return [flag] * self.has_flag + columns

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        names = typed.column_names
        kept = [child for child in self._children if self._name_of(child) in names]
        arrays = [typed[self._name_of(child)].combine_chunks() for child in kept]
        fields = [child.with_type(one.type) for child, one in zip(kept, arrays, strict=True)]
        absent = mask(typed[self.name].is_null()) if self.name in names else False
        absent = np.zeros(len(typed), bool) | absent
        for child, values in zip(kept, arrays, strict=True):
            absent |= not child.nullable and mask(values.is_null())
        # Parquet takes no null in a required field, even under a null struct, which hides it.
        arrays = [
            one if f.nullable else arrow.without_nulls(one)
            for f, one in zip(kept, arrays, strict=True)
        ]
        structs = pa.StructArray.from_arrays(arrays, fields=fields, mask=pa.array(absent))
        if structs.type == getattr(self.field.type, "storage_type", None):
            structs = self.field.type.wrap_array(structs)
        return self.field.with_type(structs.type), structs

    @property
    def _children(self) -> list[pa.Field]:
        return list(getattr(self.field.type, "storage_type", self.field.type))

    def _name_of(self, child: pa.Field) -> str:
        return f"{self.name}.{child.name}"
