"""Text and flags as level numbers. Only levels that enough rows hold are stored."""

from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.values import State, Values
from synth.parsing.arrow import dressed, is_text, plain, plain_type
from synth.parsing.words import OTHER
from synth.storage.stored import Stored


class CategoryFormat(Stored):
    """`has_other`: rare text is written as OTHER, rather than folded into the kept levels."""

    kind: Literal["category"] = "category"
    levels: list[str] | list[bool]
    has_other: bool = False

    @cached_property
    def _levels(self) -> pa.Array:
        return pa.array(self.levels + [OTHER] * self.has_other)

    def read(self, column: pa.ChunkedArray) -> Values:
        nulls = column.is_null().to_numpy(zero_copy_only=False)
        numbers = np.full(len(column), -1)
        if self.levels:
            known = pa.array(self.levels, plain_type(column.type))
            numbers = pc.index_in(plain(column), known).fill_null(-1).to_numpy().astype(np.int64)
        rare = State.OTHER if self.has_other else State.UNKNOWN
        return Values.of(numbers).marked(numbers < 0, rare).marked(nulls, State.NULL)

    def write(self, values: Values, kind: pa.DataType) -> pa.Array:
        nulls = values.states == State.NULL
        if not len(self._levels):
            return _placeholders(nulls, kind)
        numbers = np.where(values.states == State.OTHER, len(self.levels), values.numbers)
        if not pa.types.is_dictionary(kind):
            return dressed(self._levels.take(pa.array(numbers, mask=nulls)), kind)
        indices = pa.array(numbers, mask=nulls).cast(kind.index_type)
        levels = self._levels.cast(kind.value_type)
        return pa.DictionaryArray.from_arrays(indices, levels, ordered=kind.ordered)


def _placeholders(nulls: np.ndarray, kind: pa.DataType) -> pa.Array:
    """For a column of which no level could be kept."""
    if nulls.all():
        return pa.nulls(len(nulls), kind)
    blank = OTHER if is_text(kind) else False
    return dressed(pa.array([blank] * len(nulls), mask=nulls), kind)
