"""64 bits for each cell or row of any type, which owe nothing to any other row.

Stored digests are made from these, so they must never change.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import ranks_within
from synth.columns.values import Values, row_hashes

_NULL = np.uint64(0x9E3779B97F4A7C15)


def row_fingerprints(columns: Iterable[pa.ChunkedArray | pa.Array], rows: int) -> np.ndarray:
    """It holds one column at a time."""
    found = np.zeros(rows, np.uint64)
    for column in columns:
        found = mixed(found, fingerprints(column))
    return found


def fingerprints(column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    if isinstance(column, pa.ChunkedArray):
        return np.concatenate([np.empty(0, np.uint64), *map(fingerprints, column.chunks)])
    if column.null_count == len(column):
        return np.full(len(column), _NULL)
    return np.where(column.is_null().to_numpy(zero_copy_only=False), _NULL, _of_values(column))


def numbered(found: np.ndarray) -> np.ndarray:
    """Each with its occurrence number among equal ones, so that no two are equal."""
    return mixed(found, ranks_within(found))


def mixed(*words: np.ndarray) -> np.ndarray:
    return row_hashes([Values.of(one) for one in words])


def _of_values(values: pa.Array) -> np.ndarray:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return fingerprints(values.dictionary)[values.indices.fill_null(0).to_numpy()]
    if isinstance(values, pa.ExtensionArray):
        return fingerprints(values.storage)
    if pa.types.is_map(kind):
        return fingerprints(values.cast(pa.list_(kind.field(0))))
    if pa.types.is_struct(kind):
        return row_fingerprints(values.flatten(), len(values))
    if pa.types.is_nested(kind):
        return _of_lists(values)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):  # A wider type is the same id.
        return _of_bytes(values.cast(pa.int64(), safe=False))
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return _of_bytes(values)
    coded = values.cast(pa.large_binary()).fill_null(b"").dictionary_encode()
    distinct = coded.dictionary.to_numpy(zero_copy_only=False)
    return pd.util.hash_array(distinct, categorize=False)[coded.indices.to_numpy()]


def _of_lists(lists: pa.Array) -> np.ndarray:
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    rows, sums = np.repeat(np.arange(len(lists)), sizes), np.zeros(len(lists), np.uint64)
    np.add.at(sums, rows, mixed(fingerprints(lists.flatten()), ranks_within(rows)))
    return sums


def _of_bytes(values: pa.Array) -> np.ndarray:
    width = values.type.byte_width
    cells = np.frombuffer(values.buffers()[1], np.uint8, len(values) * width, values.offset * width)
    words = np.pad(cells.reshape(-1, width), [(0, 0), (0, -width % 8)]).view("<u8")
    return mixed(*words.T)
