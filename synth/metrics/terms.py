"""Columns as the terms of a regression. Only the training rows decide what those are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import People, count_holders
from synth.metrics.values import Reader

MIN_PEOPLE = 20
"""Fewer give no effect to trust, and a report would point at them."""
MAX_LEVELS = 20
CLIPPED = 0.005
OTHER = MAX_LEVELS


@dataclass(frozen=True)
class Holders:
    """Who holds each training row's value, and how many must hold one."""

    people: People
    least: int

    @classmethod
    def of(cls, own: People, usual: People, min_rows: int) -> Self:
        """A public column has no holders of its `own`, but its rows are still real people's."""
        return cls(usual if own is None else own, max(MIN_PEOPLE, min_rows))

    def holds(self, is_held: np.ndarray) -> bool:
        return count_holders(is_held.astype(int), self.people)[1:].sum() >= self.least


@dataclass(frozen=True)
class Term:
    """`level` is a category's place by frequency in train, from 0."""

    column: str
    kind: Literal["number", "null", "level", "other"]
    level: int | None = None


@dataclass(frozen=True)
class Levels:
    """Each common category against the commonest. Null is one, and the rest share a term."""

    reader: Reader
    values: pa.Array
    common: list[int]

    @classmethod
    def fit(cls, reader: Reader, whole: pa.Table, train: pa.Table, crowd: Holders) -> Self:
        """Places are counted in the `whole` of train, where a report can look them up again."""
        values = commonest(reader, whole)
        holders = count_holders(places(reader, values, train), crowd.people)[: len(values)]
        return cls(reader, values, np.flatnonzero(holders >= crowd.least).tolist())

    def terms(self, table: pa.Table) -> Iterator[tuple[Term, np.ndarray]]:
        if self.common[:1] != [0]:
            return
        codes = places(self.reader, self.values, table)
        for level in self.common[1:]:
            yield Term(self.reader.name, "level", level), codes == level
        yield Term(self.reader.name, "other"), ~np.isin(codes, self.common)


@dataclass(frozen=True)
class Slope:
    """A number in standard deviations, with its extremes drawn in, and a term for its nulls."""

    reader: Reader
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    deviation: float = 0.0
    has_nulls: bool = False

    @classmethod
    def fit(cls, reader: Reader, train: pa.Table, crowd: Holders) -> Self:
        values = _numbers(reader, train)
        known = np.sort(values[~np.isnan(values)])
        has_nulls = crowd.holds(np.isnan(values))
        if not len(known) or not crowd.holds(abs(values - known[len(known) // 2]) > 0):
            return cls(reader, has_nulls=has_nulls)
        cut = int(CLIPPED * len(known))
        if known[cut] == known[-1 - cut]:  # All of its variety is in the extremes.
            cut = crowd.least // 2
        low, high = known[cut], known[-1 - cut]
        shares = (known.clip(low, high) - low) / ((high - low) or 1)
        return cls(reader, low, high, shares.mean(), shares.std(), has_nulls)

    def scaled(self, table: pa.Table) -> np.ndarray:
        """NaN where there is no finite value."""
        values = _numbers(self.reader, table).clip(self.low, self.high)
        return ((values - self.low) / (self.high - self.low) - self.mean) / self.deviation

    def terms(self, table: pa.Table) -> Iterator[tuple[Term, np.ndarray]]:
        if self.deviation:
            yield Term(self.reader.name, "number"), np.nan_to_num(self.scaled(table))
        if self.has_nulls:
            yield Term(self.reader.name, "null"), np.isnan(_numbers(self.reader, table))


def commonest(reader: Reader, table: pa.Table) -> pa.Array:
    """In an order that does not depend on the rows' order."""
    counts = pa.Table.from_struct_array(reader.read(table).value_counts())
    ordered = counts.sort_by([("counts", "descending"), ("values", "ascending")])
    return ordered["values"].combine_chunks()[:MAX_LEVELS]


def places(reader: Reader, values: pa.Array, table: pa.Table) -> np.ndarray:
    """Each row's place among `values`, or OTHER."""
    return pc.index_in(reader.read(table), values).fill_null(OTHER).to_numpy().astype(np.int64)


def _numbers(reader: Reader, table: pa.Table) -> np.ndarray:
    """Halved, so that no difference of two overflows."""
    return reader.numbers(table) / 2
