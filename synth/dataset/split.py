"""The holdout: real rows that nothing is fitted on."""

import numpy as np
import pyarrow as pa

from synth.seeds import derive_rng


def split_holdout(
    table: pa.Table, share: float, seed: int, people: np.ndarray | None = None
) -> tuple[pa.Table, pa.Table]:
    """The training rows, and a random `share` of the rows, each in the table's order.

    `people` numbers each row's person. With it, all of a person's rows go the same way.
    """
    people = np.arange(len(table)) if people is None else people
    count = int(people.max(initial=-1)) + 1
    held = (derive_rng(seed, "holdout").permutation(count) < round(share * count))[people]
    table = table.unify_dictionaries()
    return chosen_rows(table, ~held), chosen_rows(table, held)


def chosen_rows(table: pa.Table, chosen: np.ndarray) -> pa.Table:
    columns = [chosen_values(column, chosen) for column in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def chosen_values(column: pa.ChunkedArray, chosen: np.ndarray) -> pa.ChunkedArray | pa.Array:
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
