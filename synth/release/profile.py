"""A source's profile, and how a later source differs from it."""

import hashlib
import math
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from synth.dataset.split import chosen_rows
from synth.encoding.forms import Forms
from synth.fitted.decisions import Decisions
from synth.metrics.values import ticks
from synth.parsing import arrow
from synth.spec.columns import Role

MIN_DRIFT = 0.1
_GROUPS = 20


class ColumnProfile(BaseModel):
    null_share: float
    below: list[tuple[float, float]] = []
    """Cut points, each the mean of many rows, with the share of values up to each."""
    shares: dict[str, float] = {}
    """The share of each frequent category, by its hash."""


class Profile(BaseModel):
    """Enough of a source to tell later that it has changed. It holds no rare or extreme value."""

    format_version: Literal[1] = 1
    rows: int
    columns: dict[str, ColumnProfile]
    forms: Forms = Forms()
    """How the source wrote its dates and amounts. A later source is read in the same way."""


def profile(table: pa.Table, rows: int, decisions: Decisions) -> Profile:
    """`table` is the source, or a subset of its `rows` rows."""
    released, table = decisions.released, decisions.typed(table)
    people, many = decisions.people(table), max(decisions.min_rows, 5)
    firsts = table
    if people is not None:
        is_first = np.zeros(len(table), bool)
        is_first[np.unique(people, return_index=True)[1]] = True
        firsts = chosen_rows(table, is_first)
    columns = {t.name: _profile(table[t.name], firsts[t.name], t.role, many) for t in released}
    return Profile(rows=rows, columns=columns, forms=decisions.forms)


def schema_diff(
    released: Mapping[str, str], schema: pa.Schema, reviewed: Collection[str]
) -> list[str]:
    """A diff against the last release's column types. A `reviewed` column may be new."""
    types = {field.name: str(field.type) for field in schema}
    diff = [f"- {name!r} is gone" for name in released if name not in types]
    for name, kind in types.items():
        if name not in released and name not in reviewed:
            diff.append(f"+ {name!r} ({kind}) is new")
        elif released.get(name, kind) != kind:
            diff.append(f"~ {name!r} was {released[name]}, and is {kind}")
    return diff


def collapses(before: Profile, table: pa.Table, rows: int, min_row_share: float) -> list[str]:
    table = before.forms.read(table)
    diff = [
        f"~ {name!r} was {column.null_share:.0%} null, and is all null"
        for name, column in before.columns.items()
        if name in table.column_names and column.null_share < _null_share(table[name]) == 1
    ]
    if rows < before.rows * min_row_share:
        diff.append(f"~ rows fell from {before.rows:,} to {rows:,}")
    return diff


def drift(before: Profile, table: pa.Table) -> dict[str, float]:
    """The columns in which some share of the rows moved by more than chance, and by how much."""
    table = before.forms.read(table)
    chance = 1.63 * math.sqrt(1 / before.rows + 1 / table.num_rows)  # Kolmogorov's 1% point
    names = [name for name in before.columns if name in table.column_names]
    shifts = {name: _shift(before.columns[name], table[name]) for name in names}
    return {name: shift for name, shift in shifts.items() if shift > max(MIN_DRIFT, chance)}


def _profile(
    column: pa.ChunkedArray, firsts: pa.ChunkedArray, role: Role, many: int
) -> ColumnProfile:
    """Categories and cut points come from `firsts`, which holds one row of each person."""
    null_share = _null_share(column)
    if not role.is_modelled:
        return ColumnProfile(null_share=null_share)
    if role == Role.CATEGORY:
        least, held = max(0.01, many / len(firsts)), _shares(firsts)
        shares = {key: s for key, s in _shares(column).items() if held.get(key, 0) >= least}
        return ColumnProfile(null_share=null_share, shares=shares)
    numbers, own = _sorted_numbers(column), _sorted_numbers(firsts)
    groups = np.array_split(own, max(1, min(_GROUPS, len(own) // many)))
    cuts = [float(group.mean()) for group in groups[1:-1]]
    return ColumnProfile(
        null_share=null_share, below=[(cut, _share_up_to(numbers, cut, column)) for cut in cuts]
    )


def _shift(before: ColumnProfile, column: pa.ChunkedArray) -> float:
    moves = [_null_share(column) - before.null_share]
    if before.shares and arrow.is_supported(column.type):
        shares = _shares(column)
        moves += [shares.get(key, 0) - share for key, share in before.shares.items()]
        moves.append(sum(moves))  # what went to categories that were rare or absent
    if before.below:
        numbers = _sorted_numbers(column)
        moves += [_share_up_to(numbers, cut, column) - share for cut, share in before.below]
    return max(map(abs, moves))


def _null_share(column: pa.ChunkedArray) -> float:
    if not arrow.is_supported(column.type):
        return column.null_count / len(column)
    return pc.sum(pc.is_null(arrow.plain(column), nan_is_null=True)).as_py() / len(column)


def _shares(column: pa.ChunkedArray) -> dict[str, float]:
    counts = pc.value_counts(arrow.plain(column).drop_null())
    frequent = counts.filter(pc.greater_equal(counts.field("counts"), len(column) // 1000))
    keys = (hashlib.sha256(str(value).encode()).hexdigest() for value in frequent.field("values"))
    shares = frequent.field("counts").to_numpy() / len(column)
    return {key[:12]: share for key, share in zip(keys, shares.tolist(), strict=True)}


def _sorted_numbers(column: pa.ChunkedArray) -> np.ndarray:
    if not (arrow.is_number(column.type) or arrow.is_time(column.type)):
        return np.empty(0)
    numbers = ticks(arrow.plain(column).drop_null()).cast(pa.float64(), safe=False).to_numpy()
    return np.sort(numbers[np.isfinite(numbers)])


def _share_up_to(numbers: np.ndarray, cut: float, column: pa.ChunkedArray) -> float:
    return float(np.searchsorted(numbers, cut, side="right") / len(column))
