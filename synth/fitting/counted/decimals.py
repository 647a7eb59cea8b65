"""The grid of decimals that a column of floats is rounded to."""

import numpy as np
import pyarrow as pa

from synth.columns.people import People, ValueCounts
from synth.parsing import arrow

MAX_DECIMALS = 12
# A few stray values do not make a column of prices count as unrounded.
MAX_STRAY_SHARE = 0.01
MAX_USUAL_DECIMALS = 4


def find_decimals(column: pa.ChunkedArray, min_rows: int) -> int | None:
    floats = arrow.plain(column).drop_null().to_numpy()
    floats = floats[np.isfinite(floats)]
    decimals = _decimals_of_all(floats)
    return _usual_decimals(floats, min_rows) if decimals is None else decimals


def find_dusty(
    column: pa.ChunkedArray, decimals: int, min_rows: int, people: People
) -> list[float]:
    """The floats off the grid that enough people hold, each the commonest near its grid point."""
    if arrow.plain_type(column.type) != pa.float64():
        return []
    tally = ValueCounts.of(column, people)
    floats = tally.values.to_numpy()
    common = np.flatnonzero((tally.holders >= min_rows) & np.isfinite(floats))
    floats = floats[common[np.argsort(-tally.rows[common], kind="stable")]]
    ticks, commonest = np.unique(np.rint(floats * 10.0**decimals), return_index=True)
    return [float(one) for one in floats[commonest][floats[commonest] != ticks / 10.0**decimals]]


def _decimals_of_all(floats: np.ndarray) -> int | None:
    """The fewest decimals that hold every value, forgiving the dust that sums of doubles leave."""
    largest = float(np.abs(floats).max(initial=0))
    for decimals in _possible_decimals(floats.dtype, largest, MAX_DECIMALS):
        if all(_is_rounded(part, decimals, largest).all() for part in (floats[:200], floats)):
            return decimals
    return None


def _usual_decimals(floats: np.ndarray, min_rows: int) -> int | None:
    """The fewest decimals that miss only a few values, each too rare to be kept as it is."""
    distinct, counts = np.unique(floats, return_counts=True)
    largest, is_rare = float(np.abs(distinct).max(initial=0)), counts < min_rows
    for decimals in _possible_decimals(floats.dtype, largest, MAX_USUAL_DECIMALS):
        is_stray = ~_is_rounded(distinct, decimals, largest)
        is_few = counts[is_stray].sum() <= MAX_STRAY_SHARE * counts[is_rare].sum()
        if is_few and is_rare[is_stray].all():
            return decimals
    return None


def _possible_decimals(kind: np.dtype, largest: float, most: int) -> list[int]:
    most_ticks = 10.0**13 if kind == np.float64 else 2.0 ** np.finfo(kind).nmant
    return [decimals for decimals in range(most + 1) if largest * 10**decimals < most_ticks]


def _is_rounded(floats: np.ndarray, decimals: int, largest: float) -> np.ndarray:
    rounded = np.round(floats.astype(np.float64), decimals)
    if floats.dtype != np.float64:
        return rounded.astype(floats.dtype) == floats
    dust = np.where(rounded == 0, 0, min(4e-15 * largest, 1e-4 / 10**decimals))
    return np.abs(rounded - floats) <= dust
