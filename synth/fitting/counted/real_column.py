"""What a faker is shown of the real column. None of it is stored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import People, ValueCounts
from synth.parsing import arrow


@dataclass(frozen=True)
class RealColumn:
    name: str
    column: pa.ChunkedArray
    people: People
    is_unique: bool
    """Whether the made-up values must all differ."""
    min_rows: int
    locale: str
    others: pa.ChunkedArray | None = None
    """Further real values, such as the holdout's. They are only avoided."""

    @property
    def type(self) -> pa.DataType:
        return self.column.type

    @cached_property
    def tally(self) -> ValueCounts:
        return ValueCounts.of(arrow.as_integers(self.column), self.people)

    @property
    def distinct(self) -> pa.Array:
        return self.tally.values.cast(pa.large_string())

    @cached_property
    def taken(self) -> pa.Array:
        """Every real value, once."""
        if self.others is None:
            return self.tally.values
        others = pc.unique(arrow.plain(arrow.as_integers(self.others))).drop_null()
        return pc.unique(pa.chunked_array([self.tally.values, others]))

    @property
    def taken_texts(self) -> pa.Array:
        return self.taken.cast(pa.large_string())

    @cached_property
    def one_each(self) -> pa.Array:
        """Distinct texts, at most one a person, so that what many share is nobody's own."""
        if self.people is None:
            return self.distinct
        values = arrow.plain(arrow.as_integers(self.column))
        rows = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False))
        firsts = rows[np.unique(self.people[rows], return_index=True)[1]]
        return pc.unique(values.take(firsts)).cast(pa.large_string())
