"""Bands whose edges were computed from the rows, and so can be one person's exact value."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.bands import Band, Edge, edge

ONLY_BAND = ""


class Bands(Step):
    """Inner edges are rounded to `digits`, if given, and the outer ones opened.

    `first` is where the lowest band ends and `last` where the highest begins, or None if that
    band stays closed.
    """

    kind: Literal["bands"] = "bands"
    digits: int | None
    first: str | None
    last: str | None
    has_ticks: bool = False
    """Whether the edges are typed as whole numbers or durations, which have no infinity."""

    def describe(self) -> str:
        return "bands with rounded edges and open ends"

    def applies_to(self, kind: pa.DataType) -> bool:
        return arrow.is_text(kind)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        """Reading twice changes nothing."""
        is_coded = pa.types.is_dictionary(column.type)
        coded = (
            column if is_coded else pc.dictionary_encode(pa.chunked_array([arrow.plain(column)]))
        )
        values = coded.unify_dictionaries().combine_chunks()
        labels = pa.array(map(self._label, values.dictionary.to_pylist()), values.dictionary.type)
        levels = pc.unique(labels)
        indices = pc.index_in(labels, levels).take(values.indices).cast(values.indices.type)
        made = pa.DictionaryArray.from_arrays(indices, levels, ordered=values.type.ordered)
        return [(self.field.with_type(column.type), made if is_coded else made.cast(column.type))]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        return typed.schema.field(self.name), typed[self.name]

    def _label(self, label: str | None) -> str | None:
        if not (band := Band.of(label)):
            return label
        low, high = (
            text if self.digits is None else rounded(edge(text), self.digits)
            for text in (band.low, band.high)
        )
        is_first = self.first == ONLY_BAND or (self.first and _is_at_most(high, self.first))
        is_last = self.last == ONLY_BAND or (self.last and _is_at_most(self.last, low))
        low, high = _opened(low, -1) if is_first else low, _opened(high, 1) if is_last else high
        if self.has_ticks:
            low, high = (str(int(np.clip(float(one), -(2**62), 2**62))) for one in (low, high))
        return "".join(band._replace(low=low, high=high))


def _is_at_most(one: str, other: str) -> bool:
    return type(edge(one)) is type(edge(other)) and edge(one) <= edge(other)


def rounded(value: Edge, digits: int | None) -> str:
    """To so many digits. Three digits of a moment are its day, and each more a finer unit."""
    if digits is None:
        return str(value)
    if isinstance(value, pd.Timestamp):
        return str(value.floor(("D", "h", "min", "s")[min(digits - 3, 3)]))
    return str(float(f"{value:.{digits}g}"))


def _opened(text: str, side: int) -> str:
    """Moments have no infinity, so theirs are the years 1700 and 2200."""
    if isinstance(moment := edge(text), pd.Timestamp):
        return str(pd.Timestamp(year=1950 + 250 * side, month=1, day=1, tz=moment.tz))
    return str(side * np.inf)
