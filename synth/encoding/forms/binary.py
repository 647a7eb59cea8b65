"""Binary columns that hold text, UUIDs, or bytes of no known meaning."""

from hashlib import shake_128
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.opaque import bytes_of, label_of
from synth.parsing.texts import by_distinct

UUID_BYTES = 16


class Binary(Step):
    kind: Literal["binary"] = "binary"
    holds: Literal["text", "UUIDs", "opaque values"]

    def describe(self) -> str:
        return f"{self.holds} held as bytes"

    def applies_to(self, kind: pa.DataType) -> bool:
        return arrow.is_binary(kind)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        cells = arrow.plain(column).cast(pa.large_binary())
        if self.holds == "text":
            values = _decoded(cells)
        elif self.holds == "opaque values":
            labels = (label_of(cell.as_py()) if cell.is_valid else None for cell in cells)
            values = pa.array(labels, pa.large_string())
        else:
            cells = pc.if_else(pc.equal(pc.binary_length(cells), UUID_BYTES), cells, None)
            values = pa.uuid().wrap_array(cells.cast(pa.binary(UUID_BYTES)))
        return [(self.field.with_type(values.type), values)]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        values, kind = arrow.plain(typed[self.name]), arrow.plain_type(self.field.type)
        cells = getattr(values, "storage", values).cast(pa.large_binary())
        if self.holds == "opaque values":
            cells = by_distinct(values, lambda labels: _spelt_out(labels, kind))
        elif self.holds == "text" and pa.types.is_fixed_size_binary(kind):
            cells = by_distinct(cells, lambda texts: _fitted(texts, kind.byte_width))
        return self.field, arrow.dressed(cells, self.field.type)


def _decoded(cells: pa.Array) -> pa.Array:
    """The form was found on a subset of the rows, so a later cell may not be UTF-8."""
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowInvalid:
        texts = [cell and cell.decode(errors="replace") for cell in cells.to_pylist()]
        return pa.array(texts, pa.large_string())


def _spelt_out(labels: pa.Array, kind: pa.DataType) -> pa.Array:
    """A fixed width is kept even where too few people have the column for it to be learned."""
    cells = [bytes_of(label) for label in labels.to_pylist()]
    if width := pa.types.is_fixed_size_binary(kind) and kind.byte_width:
        cells = [(cell + shake_128(cell).digest(width))[:width] for cell in cells]
    return pa.array(cells, pa.large_binary())


def _fitted(texts: pa.Array, width: int) -> pa.Array:
    """Cut between characters, and filled up with spaces."""
    cut = (text[:width].decode(errors="ignore").encode() for text in texts.to_pylist())
    return pa.array([text.ljust(width) for text in cut], pa.large_binary())
