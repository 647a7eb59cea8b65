"""Whose rows are whose, so that a value is rare when few people hold it, in however many rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.parsing import arrow
from synth.spec.base import suggestion
from synth.spec.columns import Protection
from synth.storage.stored import Stored

People = np.ndarray | None
"""A number from 0 for each row's person; None where every row is a person of its own."""


MAX_OWN_SHARE, MAX_OWN_ROWS = 0.02, 50
# What exports write where they have no id. The rows that hold one are not all one person's.
_NO_VALUE = r"(?i)^\s*(|-+|\?|n/?a|nan|null|none|unknown|missing|guest|anonymous)\s*$"


class Threshold(NamedTuple):
    """A column's value may be kept if `min_rows` of these `people` hold it."""

    min_rows: int
    people: People

    def or_fewer(self, codes: np.ndarray, levels: Iterable[np.ndarray]) -> "Threshold":
        """With each value that too few of some other level hold counted by that level.

        `codes` number the column's values, and each of `levels` the holders of its rows.
        """
        people, codes = self.people, codes + 1
        for theirs in levels:
            holders = count_holders(codes, theirs)
            if (holders < self.min_rows).any():
                own = np.arange(len(codes)) if people is None else people
                is_fewer = holders < np.minimum(count_holders(codes, own), self.min_rows)
                if is_fewer.any():
                    people = np.where(is_fewer[codes], own.max() + 1 + theirs, own)
        return Threshold(self.min_rows, people)


class Person(Stored):
    """How to tell whose row it is. `reason` quotes no cell."""

    columns: list[str]
    """Rows that agree in all of these are one person's."""
    stand_ins: list[str] = []
    """Rows that have no id are told apart by these. Without any, each is a person of its own."""
    reason: str = "the spec says so"
    is_guessed: bool = False
    is_clear: bool = True
    """Whether the columns could hardly tell anything but a person."""
    may_be_amount: bool = False
    """Whether the one column is a number, of which a frequent zero is no one person's."""

    def number(self, table: pa.Table) -> np.ndarray:
        """A number from 0 for each row's person."""
        read = amount_codes if self.may_be_amount else value_codes
        people = joint_codes([read(_column(table, name)) for name in self.columns])
        if self.stand_ins and (people < 0).any():
            others = joint_codes([value_codes(_column(table, name)) for name in self.stand_ins])
            people = _filled(people, others)
        unknown = np.flatnonzero(people < 0)
        people[unknown] = people.max(initial=-1) + 1 + np.arange(len(unknown))
        return people


def declared_person(protection: Protection) -> Person | None:
    return Person(columns=protection.person_columns) if protection.person_columns else None


def people_of(table: pa.Table, protection: Protection) -> People:
    """By the spec alone. A run's `Decisions.people` also knows a person that was inferred."""
    person = declared_person(protection)
    return person.number(table) if person else None


def amount_codes(column: pa.ChunkedArray) -> np.ndarray:
    """`value_codes`, with -1 too for a frequent number such as 0, 1500 or 999, which is many's.

    Any other frequent whole number may be the id of somebody with many rows.
    """
    codes, values = value_codes(column), arrow.plain(column)
    is_shared = np.bincount(codes + 1) > max(MAX_OWN_SHARE * len(codes), MAX_OWN_ROWS)
    for code in np.flatnonzero(is_shared[1:]) if arrow.is_number(column.type) else ():
        number = abs(values[int(np.argmax(codes == code))].as_py())
        is_shared[code + 1] = number < 100 or number % 100 in (0, 99) or number % 1 > 0
    return _renumbered(np.where(is_shared[codes + 1], 0, codes + 1))


def value_codes(column: pa.ChunkedArray) -> np.ndarray:
    """A number from 0 for each distinct value, and -1 for null, NaN and words such as "n/a"."""
    values = arrow.plain(column)
    if pa.types.is_null(values.type):
        return np.full(len(values), -1)
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
        values = pc.if_else(pc.is_nan(values), None, values)
    if not arrow.is_text(values.type):
        return arrow.codes(pa.chunked_array([values]))
    encoded = pc.dictionary_encode(values)
    is_value = ~pc.match_substring_regex(encoded.dictionary, _NO_VALUE).to_numpy(False)
    renumbered = np.append(np.where(is_value, np.cumsum(is_value) - 1, -1), -1)
    return renumbered[encoded.indices.fill_null(-1).to_numpy()]


def joint_codes(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A number from 0 for each combination of codes, and -1 where every one of them is -1."""
    if len(columns) == 1:
        return columns[0].astype(np.int64)
    joint, room = np.zeros(len(columns[0]), np.int64), 1
    for codes in columns:
        width = int(codes.max(initial=0)) + 2
        if room * width >= 2**63:
            joint, room = _renumbered(joint) + 1, len(joint) + 1
        joint, room = joint * width + codes + 1, room * width
    return _renumbered(joint)


def _renumbered(numbers: np.ndarray) -> np.ndarray:
    """From 0 without gaps, and -1 in place of 0."""
    encoded = pc.dictionary_encode(pa.array(numbers, mask=numbers == 0))
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64)


def _filled(people: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A row with no id joins a person who has its `others`, or else the rows that have them."""
    owners = people.max(initial=-1) + 1 + np.arange(others.max(initial=-1) + 1)
    is_known = (people >= 0) & (others >= 0)
    owners[others[is_known]] = people[is_known]
    return _renumbered(np.where(people < 0, np.append(owners, -1)[others], people) + 1)


def _column(table: pa.Table, name: str) -> pa.ChunkedArray:
    if name not in table.column_names:
        hint = suggestion(name, table.column_names)
        raise InputError(f"protection.person: the table has no {name!r}; {hint}")
    if pa.types.is_nested(table[name].type):
        raise InputError(f"protection.person: {name!r} is nested. Name a column of plain ids.")
    return table[name]


def first_holdings(codes: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The rows in which a person holds a code for the first time."""
    return np.unique(codes * (people.max(initial=0) + 1) + people, return_index=True)[1]


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows are in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def count_holders(codes: np.ndarray, people: People) -> np.ndarray:
    """How many people hold each code from 0 on."""
    if people is not None:
        width = people.max(initial=0) + 1
        codes = pc.unique(codes.astype(np.int64) * width + people).to_numpy() // width
    return np.bincount(codes[codes >= 0])


def rare_share(codes: np.ndarray, people: People, min_rows: int) -> float:
    """Of the rows with a code from 0 on, the share whose code too few people hold."""
    rows = count_holders(codes, None)
    return float(rows[count_holders(codes, people) < min_rows].sum() / max(rows.sum(), 1))


@dataclass(frozen=True)
class ValueCounts:
    """A column's distinct values other than null, and how many rows and people hold each."""

    values: pa.Array
    rows: np.ndarray
    holders: np.ndarray

    @classmethod
    def of(cls, column: pa.ChunkedArray, people: People) -> Self:
        encoded = pc.dictionary_encode(arrow.storage(column))
        codes = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
        rows = count_holders(codes, None)
        holders = rows if people is None else count_holders(codes, people)
        return cls(encoded.dictionary, rows, holders)

    def rare_share(self, least: int) -> float:
        """Of the rows with a value, the share whose value fewer than `least` people hold."""
        return float(self.rows[self.holders < least].sum() / max(self.rows.sum(), 1))


def common_values(column: pa.ChunkedArray, min_rows: int, people: People) -> pa.Array:
    tally = ValueCounts.of(column, people)
    return tally.values.filter(tally.holders >= min_rows)
