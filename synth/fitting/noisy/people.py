"""Split and cap people one by one, so that one more person in the table moves nobody else."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import joint_codes, ranks_within
from synth.columns.values import Values, row_hashes
from synth.dataset.split import chosen_rows
from synth.encoding.numbers import NumberFormat
from synth.errors import InputError
from synth.parsing import arrow
from synth.seeds import derive_seed
from synth.spec.columns import Protection

# No subset is taken, since its size would have to follow from the private number of rows.
MAX_CELLS = 200_000_000


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"With epsilon every row is held in memory, and the limit is {MAX_CELLS:,} cells. "
            "Leave some columns out of the source, or some people."
        )


def split_by_person(
    table: pa.Table, share: float, seed: int, protection: Protection
) -> tuple[pa.Table, pa.Table]:
    """The training rows, and those of about `share` of the people.

    A person's side follows from their id. With no person, a row's follows from its cells and from
    how many equal rows came before, so that duplicates fall on both sides, as at random.
    Rows with no id are training rows. `capped` leaves them out, and the gate sees what that costs.
    """
    cut = np.uint64(share * 2**64)
    if protection.person_columns:
        marks = _hashes(table.select(protection.person_columns), seed)
        is_held = (marks < cut) & (id_codes(table, protection) >= 0)
    else:
        marks = _hashes(table, seed)
        is_held = row_hashes([Values.of(marks), Values.of(ranks_within(marks))]) < cut
    table = table.unify_dictionaries()
    return chosen_rows(table, ~is_held), chosen_rows(table, is_held)


def capped(table: pa.Table, seed: int, protection: Protection) -> pa.Table:
    """At most `rows_per_person` rows of each person, chosen by those rows' own cells.

    Every id is one person's, even `guest`: that such rows are many people's is a guess. A row with
    no id could be anyone's, and so take them past their cap. None is kept.
    """
    if not protection.person_columns:
        return table
    people = id_codes(table, protection)
    order = np.argsort(_hashes(table, derive_seed(seed, "cap")), kind="stable")
    is_kept = np.empty(len(table), bool)
    is_kept[order] = ranks_within(people[order]) < (protection.rows_per_person or 1)
    return chosen_rows(table.unify_dictionaries(), is_kept & (people >= 0))


def id_codes(table: pa.Table, protection: Protection) -> np.ndarray:
    """A number from 0 for each person, and -1 for a row whose id is null in all its columns."""
    return joint_codes([arrow.codes(table[name]) for name in protection.person_columns])


def _hashes(table: pa.Table, seed: int) -> np.ndarray:
    """64 bits for each row, which owe nothing to any other row."""
    salt = Values.of(np.full(len(table), derive_seed(seed, "people")))
    hashes = row_hashes([salt])
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    for column in table.columns:
        if (cells := _cells(column)) is not None:
            hashes = row_hashes([Values.of(hashes), cells])
    return hashes


def _cells(column: pa.ChunkedArray) -> Values | None:
    kind = arrow.plain_type(column.type)
    if arrow.is_number(kind) or arrow.is_time(kind):
        return NumberFormat().read(column)
    if pa.types.is_nested(kind) or pa.types.is_null(kind):
        return None
    encoded = pc.dictionary_encode(arrow.storage(column))
    texts = np.array(list(map(repr, encoded.dictionary.to_pylist())), object)
    hashes = np.append(pd.util.hash_array(texts, categorize=False), np.uint64(0))
    return Values.of(hashes[encoded.indices.fill_null(-1).to_numpy()])
