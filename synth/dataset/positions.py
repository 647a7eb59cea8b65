"""A list such as [lat, lon], whose positions mean different things, as a struct of them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import rankdata

from synth.parsing import arrow

MAX_POSITIONS = 32
MIN_LISTS = 20
# The share of the variance of the items' ranks that their positions must explain.
MIN_EXPLAINED = 0.25


def count_positions(column: pa.ChunkedArray, min_rows: int) -> int:
    """The length of a list of numbers that has positions, or 0. A few lists may be of another."""
    lists = column.combine_chunks()
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    counts = np.bincount(sizes, minlength=2)[1:]
    width = int(counts.argmax()) + 1
    is_fixed = counts.max() >= max(MIN_LISTS, min_rows) and counts.sum() - counts.max() < min_rows
    if not (is_fixed and 1 < width <= MAX_POSITIONS and arrow.is_number(lists.type.value_type)):
        return 0
    items = lists.filter(sizes == width).flatten().cast(pa.float64(), safe=False)
    numbers = np.nan_to_num(items.to_numpy(zero_copy_only=False))
    ranks = rankdata(numbers).reshape(-1, width)
    return width if ranks.mean(0).var() > MIN_EXPLAINED * ranks.var() else 0


def as_structs(items: pa.Array, sizes: np.ndarray, width: int) -> tuple[pa.Array, np.ndarray]:
    """The structs, and how many each list makes. A list of another length loses no item."""
    counts, ends = -(-sizes // width), np.cumsum(sizes)
    lists = np.repeat(np.arange(len(sizes)), counts)
    earlier = np.arange(len(lists)) - (np.cumsum(counts) - counts)[lists]
    firsts = (ends - sizes)[lists] + earlier * width
    fields = [
        items.take(pa.array(firsts + at, mask=firsts + at >= ends[lists])) for at in range(width)
    ]
    return pa.StructArray.from_arrays(fields, [str(at) for at in range(width)]), counts


def as_items(structs: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each struct's fields in turn."""
    fields = structs.combine_chunks().flatten()
    order = np.arange(len(fields) * len(structs)).reshape(len(fields), -1).T.ravel()
    return pa.chunked_array(fields).take(order)
