"""Whose rows are whose, so that a value is rare when few people hold it, in however many rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.errors import InputError
from synth.spec.base import suggestion
from synth.spec.columns import Protection

People = np.ndarray | None
"""A number from 0 for each row's person; None where every row is a person of its own."""


def people_of(table: pa.Table, protection: Protection) -> People:
    """A row with a null in the person column counts as a person of its own."""
    if (name := protection.person) is None:
        return None
    if name not in table.column_names:
        hint = suggestion(name, table.column_names)
        raise InputError(f"protection.person: the table has no {name!r}; {hint}")
    if pa.types.is_nested(table[name].type):
        raise InputError(f"protection.person: {name!r} is nested. Name a column of plain ids.")
    people = arrow.codes(table[name])
    unknown = np.flatnonzero(people < 0)
    people[unknown] = people.max(initial=-1) + 1 + np.arange(len(unknown))
    return people


def first_holdings(codes: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The rows in which a person holds a code for the first time."""
    return np.unique(codes * (people.max(initial=0) + 1) + people, return_index=True)[1]


def count_holders(codes: np.ndarray, people: People) -> np.ndarray:
    """How many people hold each code from 0 on."""
    if people is not None:
        codes = codes[first_holdings(codes, people)]
    return np.bincount(codes[codes >= 0])


@dataclass(frozen=True)
class Tally:
    """A column's distinct values other than null, and how many rows and people hold each."""

    values: pa.Array
    rows: np.ndarray
    holders: np.ndarray

    @classmethod
    def of(cls, column: pa.ChunkedArray, people: People) -> Self:
        encoded = pc.dictionary_encode(arrow.plain(column))
        codes = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
        rows = count_holders(codes, None)
        holders = rows if people is None else count_holders(codes, people)
        return cls(encoded.dictionary, rows, holders)

    def rare_share(self, least: int) -> float:
        """Of the rows with a value, the share whose value fewer than `least` people hold."""
        return float(self.rows[self.holders < least].sum() / max(self.rows.sum(), 1))


def common_values(column: pa.ChunkedArray, min_rows: int, people: People) -> pa.Array:
    tally = Tally.of(column, people)
    return tally.values.filter(tally.holders >= min_rows)
