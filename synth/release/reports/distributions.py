"""Real against synthetic shares of one column, with nothing in them that few people hold."""

import itertools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import first_holdings
from synth.parsing import arrow
from synth.release.reports import axes
from synth.spec.columns import Role

MIN_PEOPLE = 5
"""A page is passed around, so this holds even where a spec lowers protection."""
MAX_CATEGORIES = 6
TRIMMED = 0.005


@dataclass(frozen=True)
class Bar:
    label: str
    real: float
    """0 also stands for a share that too few people hold to show, so it is never printed."""
    synthetic: float


@dataclass(frozen=True)
class Distribution:
    """A histogram has `ends`, the labels of its axis. `nulls` is None if neither table has any."""

    bars: list[Bar]
    nulls: Bar | None
    ends: tuple[str, str] | None = None
    is_logarithmic: bool = False

    @property
    def tallest(self) -> float:
        return max((max(bar.real, bar.synthetic) for bar in self.bars), default=0) or 1


@dataclass(frozen=True)
class Holders:
    """`people` numbers the person behind each real row. Fewer than `least` are not shown."""

    people: np.ndarray
    least: int

    def shares(self, bins: np.ndarray, size: int) -> np.ndarray:
        """Each bin's share of the rows, or 0 if too few people are in it."""
        holders = np.bincount(bins[first_holdings(bins, self.people)], minlength=size)
        return np.bincount(bins, minlength=size) / len(bins) * (holders >= self.least)

    def middle(self, values: np.ndarray) -> np.ndarray:
        """One finite value a person, in order, less the extremes."""
        finite = np.isfinite(values)
        _, first = np.unique(self.people[finite], return_index=True)
        cut = max(self.least, int(TRIMMED * len(first)))
        return np.sort(values[finite][first])[cut:-cut]


def distribution(
    real: pa.ChunkedArray, synthetic: pa.ChunkedArray, role: Role, crowd: Holders
) -> Distribution:
    columns = arrow.plain(real), arrow.plain(synthetic)
    if pa.types.is_null(real.type):
        return Distribution([], Bar("null", 1, 1))
    is_count = pa.types.is_integer(real.type) and len(real.unique()) > MAX_CATEGORIES
    return (_categories if role == Role.CATEGORY and not is_count else _histogram)(*columns, crowd)


def _categories(real: pa.Array, synthetic: pa.Array, crowd: Holders) -> Distribution:
    if pa.types.is_floating(real.type):
        real, synthetic = real.cast(pa.float64()), synthetic.cast(pa.float64())
    coded = real.dictionary_encode()
    size = len(coded.dictionary)
    shares = crowd.shares(coded.indices.fill_null(size).to_numpy(), size + 1)[:size]
    order = np.argsort(-shares, kind="stable")[:MAX_CATEGORIES]
    shown = coded.dictionary.take(order[shares[order] > 0])
    labels = [*shown.cast(pa.string()).to_pylist(), "all others"]
    bins = [
        np.where(column.is_null(), len(labels), pc.index_in(column, shown).fill_null(len(shown)))
        for column in (real, synthetic)
    ]
    bars, nulls = _bars(labels, bins, crowd)
    return Distribution([bar for bar in bars if bar.real or bar.synthetic], nulls)


def _histogram(real: pa.Array, synthetic: pa.Array, crowd: Holders) -> Distribution:
    """The first and last bins take in all beyond them, and NaN counts as null."""
    kind, columns = real.type, [axes.as_floats(real), axes.as_floats(synthetic)]
    if not len(middle := crowd.middle(columns[0])):
        return Distribution([], None)
    is_skewed = arrow.is_number(kind) and axes.is_skewed(middle)
    edges = axes.growing_edges(middle) if is_skewed else axes.even_edges(middle, kind)
    marks = [axes.label(edge, kind, edges[-1] - edges[0]) for edge in edges]
    labels = [f"{low} to {high}" for low, high in itertools.pairwise(marks)]
    bins = [
        np.where(np.isnan(column), len(labels), edges[1:-1].searchsorted(column, side="right"))
        for column in columns
    ]
    return Distribution(*_bars(labels, bins, crowd), (marks[0], marks[-1]), is_skewed)


def _bars(
    labels: list[str], bins: list[np.ndarray], crowd: Holders
) -> tuple[list[Bar], Bar | None]:
    """The bin after the last label is that of nulls."""
    size = len(labels) + 1
    real = crowd.shares(bins[0], size)
    synthetic = np.bincount(bins[1], minlength=size) / len(bins[1])
    *bars, nulls = map(Bar, [*labels, "null"], real.tolist(), synthetic.tolist())
    return bars, nulls if nulls.real or nulls.synthetic else None
