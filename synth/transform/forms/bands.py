"""Bands whose edges were computed from the rows, and so can be one person's exact value."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.bands import Band, Edge, edge
from synth.transform.forms.step import Column, Step


class Bands(Step):
    """Inner edges are rounded to `digits`, and the two outer ones opened.

    `first` and `last` are the lowest and the highest inner edge, once rounded.
    """

    kind: Literal["bands"] = "bands"
    digits: int
    first: str
    last: str
    has_ticks: bool = False
    """Whether the edges are durations, which are labelled in whole ticks and have no infinity."""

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
        if not (band := Band.of(label)) or type(edge(band.low)) is not type(edge(self.first)):
            return label
        low, high = (rounded(edge(text), self.digits) for text in (band.low, band.high))
        if edge(high) <= edge(self.first):
            low = _opened(edge(self.first), -1)
        if edge(low) >= edge(self.last):
            high = _opened(edge(self.last), 1)
        if self.has_ticks:
            low, high = (str(int(np.clip(float(one), -(2**62), 2**62))) for one in (low, high))
        return "".join(band._replace(low=low, high=high))


def rounded(value: Edge, digits: int) -> str:
    """To so many digits. Three digits of a moment are its day, and each more a finer unit."""
    if isinstance(value, pd.Timestamp):
        return str(value.floor(("D", "h", "min", "s")[min(digits - 3, 3)]))
    return str(float(f"{value:.{digits}g}"))


def _opened(inner: Edge, side: int) -> str:
    """Moments have no infinity, so theirs are the years 1700 and 2200."""
    if isinstance(inner, pd.Timestamp):
        return str(pd.Timestamp(year=1950 + 250 * side, month=1, day=1, tz=inner.tz))
    return str(side * np.inf)
