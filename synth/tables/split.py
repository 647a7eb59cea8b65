"""The holdout: real rows that nothing is fitted on."""

import numpy as np
import pyarrow as pa

from synth.seeds import derive_rng


def split_holdout(table: pa.Table, share: float, seed: int) -> tuple[pa.Table, pa.Table]:
    """The training rows, and a random `share` of the rows, each in the table's order."""
    held = derive_rng(seed, "holdout").permutation(table.num_rows) < round(share * table.num_rows)
    table = table.unify_dictionaries()
    return _part(table, ~held), _part(table, held)


def _part(table: pa.Table, chosen: np.ndarray) -> pa.Table:
    columns = [_chosen_values(column, chosen) for column in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _chosen_values(column: pa.ChunkedArray, chosen: np.ndarray) -> pa.ChunkedArray | pa.Array:
    if pa.types.is_string_view(column.type) or pa.types.is_binary_view(column.type):
        return column.cast(pa.large_binary()).filter(chosen).cast(column.type)  # no view kernel
    if not pa.types.is_dictionary(column.type):
        return column.filter(chosen)
    # A filtered dictionary keeps all its levels, which would carry values across the split.
    whole = column.combine_chunks()
    part = whole.filter(chosen)
    kept = _held_levels(part) | ~_held_levels(whole)
    renumbered = pa.array(np.maximum(np.cumsum(kept) - 1, 0), column.type.index_type)
    return pa.DictionaryArray.from_arrays(
        renumbered.take(part.indices), whole.dictionary.filter(kept), ordered=column.type.ordered
    )


def _held_levels(values: pa.DictionaryArray) -> np.ndarray:
    return np.isin(np.arange(len(values.dictionary)), values.indices.drop_null().to_numpy())
