"""Text and flags as level numbers. Only levels that enough rows hold are stored."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.arrow import dressed, is_text, plain, plain_type
from synth.encoding.values import State, Values
from synth.people import People, Tally
from synth.stored import Stored

OTHER = "(other)"
# Up to this share of rare rows is spread over the kept levels; more would distort them.
MOST_FOLDED_SHARE = 0.01


class CategoryFormat(Stored):
    """`has_other`: rare text is written as OTHER, rather than folded into the kept levels."""

    kind: Literal["category"] = "category"
    levels: list[str] | list[bool]
    has_other: bool = False

    @classmethod
    def fit(cls, column: pa.ChunkedArray, min_rows: int, people: People = None) -> Self:
        if pa.types.is_null(column.type):
            return cls(levels=[])
        tally = Tally.of(column, people)
        is_rare = tally.holders < min_rows
        if pa.types.is_dictionary(column.type) and column.type.ordered and column.num_chunks:
            # The order is part of the type, and so is a level that no row holds.
            declared = plain(column.unify_dictionaries().chunk(0).dictionary).drop_null()
            is_kept = pc.invert(pc.is_in(declared, tally.values.filter(is_rare)))
            return cls(levels=declared.filter(is_kept).to_pylist())
        kept, rare_rows = tally.values.filter(~is_rare), int(tally.rows[is_rare].sum())
        is_much = rare_rows >= min_rows and rare_rows > MOST_FOLDED_SHARE * len(column)
        has_other = is_text(column.type) and (is_much or not len(kept))
        levels = [level for level in kept.sort().to_pylist() if not (has_other and level == OTHER)]
        return cls(levels=levels, has_other=has_other)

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
