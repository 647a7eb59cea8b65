"""A list such as [lat, lon], whose positions mean different things, as a struct of them."""

import numpy as np
import pyarrow as pa

from synth.parsing import arrow

MAX_POSITIONS = 32
MIN_LISTS = 20
# The share of the variance of the items' ranks that their positions must explain.
MIN_EXPLAINED = 0.25


def count_positions(items: pa.Array, sizes: np.ndarray, people: np.ndarray, min_rows: int) -> int:
    """The length of a list of numbers that has positions, or 0. A few lists may be of another.

    `people` are whose the lists are. The length is kept, so enough of them must have it.
    """
    counts = np.bincount(sizes, minlength=2)[1:]
    width = int(counts.argmax()) + 1
    is_common = counts.max() >= MIN_LISTS and len(np.unique(people[sizes == width])) >= min_rows
    is_fixed = is_common and counts.sum() - counts.max() < min_rows
    if not (is_fixed and 1 < width <= MAX_POSITIONS and arrow.is_number(items.type)):
        return 0
    items = items.filter(np.repeat(sizes == width, sizes)).cast(pa.float64(), safe=False)
    numbers = np.nan_to_num(items.to_numpy(zero_copy_only=False))
    _, codes, ties = np.unique(numbers, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - ties / 2)[codes].reshape(-1, width)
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


def as_items(structs: pa.StructArray) -> pa.Array:
    """Each struct's fields in turn."""
    fields = structs.flatten()
    order = np.arange(len(fields) * len(structs)).reshape(len(fields), -1).T.ravel()
    return pa.concat_arrays(fields).take(order)
