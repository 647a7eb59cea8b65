"""Dates, times and amounts that a source holds as text or as whole numbers."""

from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.dates import Dates
from synth.parsing.declared import Writing
from synth.parsing.texts import by_distinct, mask
from synth.storage.stored import Stored


class Blank(Stored):
    """One way to write that there is no value, such as N/A, and its share of all the blanks."""

    text: str | None
    share: float


class Written(Step):
    """Any cell that `writing` cannot read becomes null, and a null is written as a blank."""

    kind: Literal["written"] = "written"
    writing: Annotated[Writing, Field(discriminator="kind")]
    blanks: list[Blank] = []

    def describe(self) -> str:
        return self.writing.describe()

    def applies_to(self, kind: pa.DataType) -> bool:
        return arrow.is_text(kind) or (arrow.is_number(kind) and arrow.is_number(self.field.type))

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        values = read_cells(self.writing, cells_of(column))
        return [(pa.field(self.name, values.type), values)]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        values = arrow.plain(typed[self.name])
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_finite(values), values, None)
        texts = by_distinct(values, self.writing.write).cast(pa.string())
        if texts.null_count:
            texts = pc.coalesce(texts, self._drawn_blanks(len(texts), rng))
        cells = texts if arrow.is_text(self.field.type) else texts.cast(pa.int64())
        return self.field, arrow.dressed(cells, self.field.type)

    def plainly(self, text: str) -> str:
        spellings = {(blank.text or "").strip() for blank in self.blanks if blank.text is not None}
        if text in spellings and text != "null":
            if len(self.blanks) > 1:
                raise ValueError("the column's kinds of blank are learned as one, so ask for null")
            return "null"
        value = self.writing.read(pa.array([text], pa.string()))
        if value.null_count:
            return text
        return str(value[0].as_py())

    def _drawn_blanks(self, rows: int, rng: np.random.Generator) -> pa.Array:
        unmarked = None if self.field.nullable else "" if arrow.is_text(self.field.type) else "0"
        blanks = self.blanks or [Blank(text=unmarked, share=1)]
        shares = np.array([blank.share for blank in blanks])
        drawn = rng.choice(len(blanks), rows, p=shares / shares.sum())
        return pa.array([blank.text for blank in blanks], pa.string()).take(drawn)


def cells_of(column: pa.ChunkedArray) -> pa.Array:
    """Text as it is, and numbers as int64: null where they are not whole, or do not fit."""
    if arrow.is_text(column.type):
        return arrow.plain(column)
    if pa.types.is_floating(arrow.plain_type(column.type)):
        column = column.cast(pa.float64())
    cells = arrow.plain(arrow.as_integers(column))
    if cells.type == pa.uint64():
        fits = mask(pc.less(cells, pa.scalar(2**63, pa.uint64())))
        cells = pc.if_else(fits, cells, None)
    return cells.cast(pa.int64(), safe=False)


def read_cells(writing: Writing, cells: pa.Array) -> pa.Array:
    if not pa.types.is_integer(cells.type):
        return by_distinct(cells, writing.read)
    if not isinstance(writing, Dates):
        return writing.read(cells)
    # As a number, 050131 has lost its first zero.
    pattern = writing.patterns[0]
    width = len(pattern) + 2 * pattern.count("%Y")
    return by_distinct(
        cells, lambda numbers: writing.read(pc.ascii_lpad(numbers.cast(pa.string()), width, "0"))
    )
