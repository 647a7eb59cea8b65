"""Categories that are not text, such as ranks or the bands of `pd.cut`, as ordered labels.

A label can be read back into its value, so no level is stored here: the labels are protected as
any category's values are.
"""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.words import OTHER

_BRACKETS = {"left": "[{}, {})", "right": "({}, {}]", "both": "[{}, {}]", "neither": "({}, {})"}


@pd.api.extensions.register_extension_dtype
class PandasLevels(pd.api.extensions.ExtensionDtype):
    """Arrow cannot give pandas a dictionary of intervals or periods, unless a hint names this."""

    name, type = "synth_levels", object

    def __from_arrow__(self, column: pa.ChunkedArray) -> pd.Categorical:
        """The blocks of one sample share their levels."""
        chunks, kind = column.chunks or [pa.nulls(0, column.type)], column.type
        if not all(chunk.dictionary.equals(chunks[0].dictionary) for chunk in chunks):
            values = pd.concat(one.dictionary.take(one.indices).to_pandas() for one in chunks)
            return pd.Categorical(values, ordered=kind.ordered)
        codes = pa.chunked_array([chunk.indices for chunk in chunks]).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, chunks[0].dictionary.to_pandas(), kind.ordered)


class Levels(Step):
    """`source` has the type of the levels: Arrow cannot store a dictionary of intervals."""

    kind: Literal["levels"] = "levels"
    index_type: str
    is_ordered: bool

    @property
    def has_pandas_levels(self) -> bool:
        return arrow.is_interval(self.field.type) or arrow.is_period(self.field.type)

    def describe(self) -> str:
        return "categories that keep their type and order"

    def applies_to(self, kind: pa.DataType) -> bool:
        return not arrow.is_text(kind) and not pa.types.is_null(kind)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        """Parquet gives such a column back without its dictionary."""
        chunks = [
            chunk if pa.types.is_dictionary(chunk.type) else _each_a_level(chunk)
            for chunk in column.chunks
        ]
        kind = pa.dictionary(pa.int32(), pa.string(), ordered=True)
        labelled = [self._labelled(chunk) for chunk in chunks]
        values = pa.chunked_array(labelled, kind).unify_dictionaries()
        return [(self.field.with_type(kind), values)]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        labelled, kind = typed[self.name].combine_chunks(), self.field.type
        labels = labelled.dictionary.filter(pc.not_equal(labelled.dictionary, OTHER))
        indices = pc.index_in(labelled.dictionary, labels).take(labelled.indices)
        levels = _values(labels.to_pylist(), kind)
        indices = indices.cast(self.index_type)
        values = pa.DictionaryArray.from_arrays(indices, levels, ordered=self.is_ordered)
        return self.field.with_type(values.type), values

    def _labelled(self, chunk: pa.DictionaryArray) -> pa.DictionaryArray:
        levels, kind = chunk.dictionary, self.field.type
        labels = pa.array(
            _labels(levels if levels.type == kind else levels.cast(kind)), pa.string()
        )
        known = pc.unique(labels).drop_null()
        indices = pc.index_in(labels, known).take(chunk.indices)
        return pa.DictionaryArray.from_arrays(indices, known, ordered=True)


def _each_a_level(values: pa.Array) -> pa.DictionaryArray:
    if isinstance(values, pa.ExtensionArray):
        return pa.DictionaryArray.from_arrays(np.arange(len(values)), values)
    return pc.dictionary_encode(values)


def _labels(levels: pa.Array) -> list[str | None]:
    kind = levels.type
    if arrow.is_interval(kind):
        ends = zip(*map(_labels, levels.storage.flatten()), strict=True)
        return [left and _BRACKETS[kind.closed].format(left, right) for left, right in ends]
    if arrow.is_period(kind):
        ordinals = levels.storage.to_pylist()
        values = [None if n is None else pd.Period(ordinal=n, freq=kind.freq) for n in ordinals]
    else:
        values = levels.view(_spelt_as(kind)).to_pylist()
    return [None if value is None else str(value) for value in values]


def _values(labels: list[str], kind: pa.DataType) -> pa.Array:
    if arrow.is_interval(kind):
        ends = [label[1:-1].split(", ") for label in labels]
        sides = [_values([pair[side] for pair in ends], kind.subtype) for side in (0, 1)]
        return kind.wrap_array(pa.StructArray.from_arrays(sides, fields=list(kind.storage_type)))
    if arrow.is_period(kind):
        ordinals = [pd.Period(label, kind.freq).ordinal for label in labels]
        return kind.wrap_array(pa.array(ordinals, pa.int64()))
    return pa.array(labels, pa.string()).cast(_spelt_as(kind)).view(kind)


def _spelt_as(kind: pa.DataType) -> pa.DataType:
    """Arrow reads no duration or time from text, so those are labelled by their ticks."""
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    return kind
