"""Made-up places and companies, written where a rare one would be "(other)"."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.words import OTHER


class StandIns(Step):
    """No real cell is among `values`, so reading changes synthetic rows alone."""

    kind: Literal["stand-ins"] = "stand-ins"
    noun: str
    values: list[str]
    earlier: list[str] = []
    """Those of earlier releases, which carried rows still hold. They are no longer written."""

    def describe(self) -> str:
        return f"a rare one becomes a made-up {self.noun}"

    def applies_to(self, kind: pa.DataType) -> bool:
        return arrow.is_text(kind)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        texts = arrow.plain(column)
        is_made_up = pc.is_in(texts, pa.array(self.values + self.earlier, texts.type))
        return [(self.field.with_type(column.type), _replaced(column, is_made_up, OTHER))]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        column = typed[self.name]
        made_up = pa.array(self.values).take(rng.integers(len(self.values), size=len(column)))
        is_rare = pc.equal(arrow.plain(column), OTHER)
        return typed.schema.field(self.name), _replaced(column, is_rare, made_up)


def _replaced(column: pa.ChunkedArray, where: pa.Array, by: pa.Array | str) -> pa.ChunkedArray:
    if not where.true_count:
        return column
    return pa.chunked_array(
        [arrow.dressed(pc.if_else(where, by, arrow.plain(column)), column.type)]
    )
