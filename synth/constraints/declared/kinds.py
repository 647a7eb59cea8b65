"""Declared constraints as DuckDB expressions of the columns as they are written.

A label names columns and constraints, and never a value.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.values import Values
from synth.constraints.declared.evaluation import evaluated, quoted
from synth.constraints.unique_sets import overlaps
from synth.dataset.keys import repeats
from synth.parsing import arrow
from synth.parsing.words import OTHER
from synth.storage.stored import Stored


class Expression(Stored):
    label: str
    sql: str
    columns: list[str]
    tested_for_null: list[str] = []
    """Those of the `columns` of which it asks no more than that."""


class Check(Expression):
    """A row breaks it if it is false. Values to try in such a row come from the last two."""

    literals: list[str] = []
    patterns: list[str] = []
    """Regular expressions."""


class Unique(Expression):
    """`sql` is a hash of what no two rows may share, and null in a row that is exempt."""

    is_plain: bool
    """It is about its columns' own values, in every row."""


class Exclusive(Unique):
    """Rows may share it, but not at one time. A period holds its `start`, and not its `end`."""

    start: str
    end: str


class Computed(Expression):
    """A generated column, or one that a CHECK says is equal to an expression of others."""

    column: str


KINDS = {"computed": Computed, "checks": Check, "uniques": Unique, "exclusives": Exclusive}
"""By the field of a `Declared` that lists them."""


class Declared(Stored):
    """`required` and `lengths` are among the `checks` too."""

    checks: list[Check] = []
    uniques: list[Unique] = []
    exclusives: list[Exclusive] = []
    computed: list[Computed] = []
    required: list[str] = []
    lengths: dict[str, int] = {}
    listed: dict[str, list[str]] = {}
    """The texts that an enum or a CHECK allows. A model keeps only the lists that it draws from."""
    spellings: dict[str, str] = {}
    """For text that stands for a type such as `point`, a regular expression of some valid ones."""
    placeholders: dict[str, str] = {}
    """What stands for rare values where `(other)` is not allowed."""
    made_up: list[str] = []
    numbered: list[str] = []
    """Made-up text that is kept unique by a number at its end, since its maker repeats itself."""
    not_kept: list[str] = []

    def narrowed(self, is_kept: Collection[Expression]) -> Self:
        kept = {part: [one for one in getattr(self, part) if one in is_kept] for part in KINDS}
        return self.model_copy(update=kept)

    @property
    def expressions(self) -> list[Expression]:
        return [one for part in KINDS for one in getattr(self, part)]

    @property
    def stand_ins(self) -> dict[str, list[str]]:
        """The texts that a column may hold in place of `(other)`."""
        return self.listed | {name: [own] for name, own in self.placeholders.items()}

    def sources(self, columns: Iterable[str]) -> list[str]:
        """The columns, with each computed one replaced by what it is computed from."""
        found = list(columns)
        for one in reversed(self.computed):
            found = [s for own in found for s in (one.columns if own == one.column else [own])]
            found = [own for own in found if own != one.column]
        return list(dict.fromkeys(found))

    def completed(self, table: pa.Table) -> pa.Table:
        """With the placeholders, and with the computed columns worked out."""
        for name in set(self.placeholders).intersection(table.column_names):
            table = with_values(table, name, _replaced(table[name], self.placeholders[name]))
        for one in self.computed:
            table = with_values(table, one.column, computed_values(one, table))
        return table


def _replaced(column: pa.ChunkedArray, placeholder: str) -> pa.Array:
    if pa.types.is_list(column.type):
        lists = pa.concat_arrays([column.combine_chunks()])  # Its offsets then start at 0.
        items = _replaced(pa.chunked_array([lists.values]), placeholder)
        return pa.ListArray.from_arrays(lists.offsets, items, mask=lists.is_null())
    texts = arrow.plain(column)
    return pc.if_else(pc.equal(texts, OTHER), placeholder, texts)


def with_values(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    field = table.field(name)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    values = values if values.type == field.type else arrow.dressed(values, field.type)
    return table.set_column(table.column_names.index(name), field, values)


def computed_values(one: Computed, table: pa.Table) -> pa.ChunkedArray:
    own = table.select(list(dict.fromkeys([*one.columns, one.column])))
    return evaluated(own, [f"cast_to_type({one.sql}, {quoted(one.column)})"])[0]


def failures(checks: Sequence[Check], table: pa.Table) -> np.ndarray:
    """(checks, rows): where each is broken."""
    passed = evaluated(
        _read_by(checks, table), [f"({one.sql})::BOOLEAN IS NOT FALSE" for one in checks]
    )
    masks = [~own.fill_null(False).to_numpy() for own in passed]
    return np.array(masks, bool).reshape(len(checks), len(table))


def hashes(uniques: Sequence[Unique], table: pa.Table) -> np.ndarray:
    """(uniques, rows): negative for a row that is exempt."""
    found = evaluated(_read_by(uniques, table), [f"({one.sql} >> 1)::BIGINT" for one in uniques])
    codes = [own.fill_null(-1).to_numpy() for own in found]
    return np.array(codes, np.int64).reshape(len(uniques), len(table))


def clashes(one: Exclusive, table: pa.Table, is_tried: np.ndarray | None = None) -> np.ndarray:
    """Of two rows that overlap, the later one, and also one that `is_tried`."""
    ends = evaluated(_read_by([one], table), [one.start, one.end])
    start, end = (own.fill_null(np.nan).to_numpy() for own in ends)
    groups = np.where(start < end, hashes([one], table)[0], -1)
    return overlaps(groups, Values.of(start), Values.of(end), is_tried)


def broken_rows(one: Expression, table: pa.Table) -> np.ndarray:
    """For a unique set, those that repeat an earlier row."""
    if isinstance(one, Exclusive):
        return clashes(one, table)
    if isinstance(one, Unique):
        return repeats(hashes([one], table)[0])
    if isinstance(one, Check):
        return np.asarray(failures([one], table)[0])
    assert isinstance(one, Computed)
    held = table[one.column]
    pair = pa.table({"held": held, "due": computed_values(one, table)})
    differs = "held IS DISTINCT FROM due"
    if pa.types.is_floating(held.type):
        differs += " AND NOT coalesce(abs(held - due) <= 1e-6 * abs(due), false)"
    return np.asarray(evaluated(pair, [differs])[0].fill_null(True).to_numpy())


def _read_by(expressions: Sequence[Expression], table: pa.Table) -> pa.Table:
    return table.select(list(dict.fromkeys(name for one in expressions for name in one.columns)))
