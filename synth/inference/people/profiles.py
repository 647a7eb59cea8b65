"""What the search for people needs to know of each column on its own."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
import pyarrow as pa

from synth.columns.people import ValueCounts, value_codes
from synth.columns.public_lists import are_periods, are_places
from synth.inference.cutoffs import MAX_CATEGORY_VALUES
from synth.inference.personal_data import Finding, find_in_text, find_in_whole_numbers
from synth.parsing import arrow

MIN_UNEVEN_VALUES = 100
# On a grid that is mostly empty, the usual gap between values is many times the narrowest.
SPARSE_GAP_RATIO = 3


class Kind(Enum):
    LABEL = auto()
    WHOLE = auto()
    NUMBER = auto()
    TIME = auto()


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    column: pa.ChunkedArray
    is_public: bool = False

    @cached_property
    def codes(self) -> np.ndarray:
        """These number the distinct values from 0, and are -1 in a row that has none."""
        return value_codes(self.column).astype(np.int32)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1)[1:]

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @cached_property
    def filled(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def chance(self) -> float:
        """That two rows agree, if it be only in having no value."""
        rows = len(self.codes)
        return float(np.square(np.append(self.counts, rows - self.filled) / rows).sum())

    @cached_property
    def variety(self) -> float:
        """How many equally common values would agree as often. The commonest is left out, as it
        may stand for none."""
        counts = np.sort(self.counts)[:-1].astype(float)
        return float(counts.sum() ** 2 / max(np.square(counts).sum(), 1)) + 1

    @property
    def is_many_valued(self) -> bool:
        """A few values may have most of the rows, as a shop's best customers do."""
        return self.variety >= MAX_CATEGORY_VALUES or (
            self.kind == Kind.LABEL and self.distinct >= MIN_UNEVEN_VALUES
        )

    @cached_property
    def is_place(self) -> bool:
        return are_places(self.values, self.counts)

    @cached_property
    def values(self) -> pa.Array:
        """Each code's value."""
        rows = np.zeros(self.distinct + 1, np.int64)
        rows[self.codes] = np.arange(len(self.codes))
        return arrow.plain(self.column).take(rows[:-1])

    @cached_property
    def kind(self) -> Kind:
        kind = self.column.type
        if arrow.is_time(kind):
            return Kind.TIME
        if not arrow.is_number(kind):
            return Kind.LABEL
        is_whole = arrow.whole_limit(kind) and not self._integers.null_count
        return Kind.WHOLE if is_whole else Kind.NUMBER

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each code's place on the number line. Not for labels."""
        values = self.values
        if self.kind == Kind.TIME:
            values = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
        return np.nan_to_num(values.cast(pa.float64(), safe=False).to_numpy())

    @cached_property
    def order(self) -> np.ndarray:
        """The codes, from the lowest value to the highest."""
        return np.argsort(self.numbers)

    @cached_property
    def places(self) -> np.ndarray:
        """For each code, the share of rows below it. The last entry serves the code -1."""
        counts, places = self.counts[self.order], np.full(self.distinct + 1, -1.0)
        places[self.order] = (np.cumsum(counts) - counts / 2) / max(self.filled, 1)
        return places

    @cached_property
    def is_sparse(self) -> bool:
        """Whether most of its grid is unused, so that equal values are not down to chance."""
        gaps = np.diff(self.numbers[self.order] / 2)
        narrow, usual = np.quantile(gaps, [0.1, 0.5]) if len(gaps) else (0, 0)
        return bool(usual >= SPARSE_GAP_RATIO * narrow * (1 - 1e-9) > 0)

    @cached_property
    def is_calendar(self) -> bool:
        """Whether it runs through hours, days or years, which many rows then share by chance."""
        is_dense = self.kind == Kind.TIME and self.is_many_valued and not self.is_sparse
        return is_dense or are_periods(self.values)

    @cached_property
    def personal(self) -> Finding | None:
        """The kind of personal data that it holds."""
        return self._find(self.name)

    @cached_property
    def personal_by_values(self) -> Finding | None:
        """The same with no help from its name, for wherever a finding could remove protection."""
        return self._find("")

    def _find(self, name: str) -> Finding | None:
        if arrow.is_text(self.column.type):
            return find_in_text(name, ValueCounts(self.values, self.counts, self.counts))
        if self.kind == Kind.WHOLE:
            tally = ValueCounts(arrow.plain(self._integers), self.counts, self.counts)
            return find_in_whole_numbers(name, tally)
        return None

    @cached_property
    def _integers(self) -> pa.ChunkedArray:
        return arrow.as_integers(pa.chunked_array([self.values]))
