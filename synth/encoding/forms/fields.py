"""The fields of a column that folding takes apart, for checks that read the source's own shape."""

from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from synth.dataset.documents import Document
from synth.dataset.folding import parts_of, unwrapped, wrapped
from synth.dataset.nesting import Lists
from synth.encoding.forms.step import Column, Step


class Fields(Step):
    """Each field outside a list becomes a column, beside the column itself."""

    kind: Literal["fields"] = "fields"
    document: Document | None

    @cached_property
    def typed_names(self) -> list[str]:
        empty = pa.chunked_array([pa.nulls(0, self.field.type)])
        return [field.name for field, _ in self.read(empty)]

    def describe(self) -> str:
        return "JSON, learned field by field" if self.document else "learned field by field"

    def applies_to(self, kind: pa.DataType) -> bool:
        return not (pa.types.is_struct(kind) and kind.num_fields == 1 and not kind.field(0).name)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        parts = parts_of(self.name, column, self.document)
        own = {name: part for name, part in parts.items() if not isinstance(part, Lists)}
        columns = {self.name: wrapped(column)} | own
        return [(pa.field(name, values.type), values) for name, values in columns.items()]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        return self.field, unwrapped(typed[self.name], self.field.type)
