"""Columns that tell of someone whom a row only points at, such as a payee's name on a transfer.

Many people's rows can hold such a value, and it is still one person's.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import stats

from synth.columns.people import Threshold, count_holders, first_holdings, joint_codes, value_codes
from synth.inference.column_names import is_named_like_code
from synth.inference.personal_tables import names_a_secret
from synth.parsing import arrow

FALSE_ALARM = 0.01
MIN_OWN_SHARE = 0.9
OF_THINGS = " (things)"
"""It ends the name of a column that numbers the rows of a short list with no sign of people, such
as plans or products. A price that many people pay is then no secret, though a name may be."""


def find_described(
    table: pa.Table, others: Sequence[str], threshold: Threshold
) -> dict[str, list[str]]:
    """For each column, those of `others` that number someone to whom one of its values belongs."""
    found: dict[str, list[str]] = {}
    for other in others:
        whose = arrow.codes(table[other])
        for name, column in zip(table.column_names, table.columns, strict=True):
            is_open = name not in others and arrow.is_supported(column.type)
            is_open &= not (other.endswith(OF_THINGS) and is_amount(name, column))
            if is_open and _has_own_value(value_codes(column), whose, threshold):
                found.setdefault(name, []).append(other)
    return found


def is_amount(name: str, column: pa.ChunkedArray) -> bool:
    return arrow.is_number(column.type) and not (is_named_like_code(name) or names_a_secret(name))


def _has_own_value(codes: np.ndarray, whose: np.ndarray, threshold: Threshold) -> bool:
    """Whether a value that enough people hold keeps to one other person, far beyond chance."""
    min_rows, people = threshold
    rows = np.arange(len(codes)) if people is None else first_holdings(codes, people)
    rows = rows[codes[rows] >= 0]
    _, firsts, together = np.unique(
        joint_codes([codes[rows], whose[rows]]), return_index=True, return_counts=True
    )
    values, others = codes[rows[firsts]], whose[rows[firsts]]
    holders = np.bincount(codes[rows])[values]
    is_own = (together >= min_rows) & (together >= MIN_OWN_SHARE * holders)
    is_own &= count_holders(codes, whose)[values] < min_rows
    shares = np.bincount(whose[rows])[others[is_own]] / len(rows)
    chances = stats.binom.sf(together[is_own] - 1, holders[is_own], shares)
    return bool((chances * len(together) < FALSE_ALARM).any())
