"""JSON that is not taken apart, and must stay valid whatever becomes of its cells."""

import json
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.words import OTHER


class Json(Step):
    """A blank is written as `empty`, and the word for rare values as a string of JSON."""

    kind: Literal["json"] = "json"
    empty: Literal["{}", "[]"]

    def describe(self) -> str:
        return "JSON"

    def applies_to(self, kind: pa.DataType) -> bool:
        return arrow.is_text(kind)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        texts = arrow.plain(column)
        for typed, written in self._spellings:
            texts = pc.if_else(pc.equal(texts, written), typed, texts)
        return [(self.field.with_type(texts.type), texts)]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        texts = arrow.plain(typed[self.name])
        for plain, written in self._spellings:
            texts = pc.if_else(pc.equal(texts, plain), written, texts)
        return self.field, arrow.dressed(texts, self.field.type)

    @property
    def _spellings(self) -> list[tuple[str, str]]:
        return [("", self.empty), (OTHER, json.dumps(OTHER))]
