"""Make a made-up column's values come back within a parent, at the lags that were drawn."""

import numpy as np
import pyarrow as pa

from synth.dataset.tables import places, taken_rows
from synth.parsing import arrow


def recurring(column: pa.ChunkedArray, lags: np.ndarray, sets: np.ndarray) -> pa.ChunkedArray:
    """New values take the column's distinct ones in turn, so that it keeps its variety."""
    codes = arrow.codes(column)
    held = np.flatnonzero(codes >= 0)
    if not len(held):
        return column
    sources = first_uses(lags[held], sets[held])
    is_new = sources == np.arange(len(held))
    distinct = held[np.sort(np.unique(codes[held], return_index=True)[1])]
    rows = np.arange(len(codes))
    rows[held] = distinct[(np.cumsum(is_new) - 1)[sources] % len(distinct)]
    return taken_rows(column, rows)


def first_uses(lags: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """For each row, the one in which its value was new."""
    sources = np.arange(len(lags)) - np.minimum(lags, places(sets))
    while (sources != sources[sources]).any():
        sources = sources[sources]
    return np.asarray(sources)
