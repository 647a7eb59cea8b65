"""Match foreign keys with keys, and find what is wrong with either."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synth.dataset.graph import Graph, Link
from synth.errors import InputError, SourceInvalidError
from synth.parsing import arrow
from synth.sources.source import check_names
from synth.spec.base import suggestion

Tables = Mapping[str, pa.Table]
NULL = -1
"""In place of a parent's row number, where the foreign key is null."""
ORPHAN = -2
"""The same, where it points at nothing."""


class KeyCheck(NamedTuple):
    """What `table` must keep, which of its rows do not, and the share of them that may."""

    table: str
    words: str
    is_broken: np.ndarray
    tolerance: float


def row_codes(columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    """A number from 0 for each distinct combination, and NULL where any part is null."""
    codes = arrow.codes(columns[0])
    for column in columns[1:]:
        more = arrow.codes(column)
        pairs = np.unique(codes * (more.max(initial=0) + 2) + more, return_inverse=True)[1]
        codes = np.where((codes < 0) | (more < 0), NULL, pairs)
    return codes


def repeats(codes: np.ndarray) -> np.ndarray:
    """Which codes, other than negative ones, have come before."""
    is_repeat = codes >= 0
    is_repeat[np.unique(codes, return_index=True)[1]] = False
    return is_repeat


def parent_rows(graph: Graph, tables: Tables, link: Link) -> np.ndarray:
    """For each row of the child, its parent's row number, NULL or ORPHAN."""
    child, parent = tables[link.child], tables[link.parent]
    pairs = zip(graph.tables[link.parent].key, link.columns, strict=True)
    codes = row_codes([_stacked(parent[key], child[own], link) for key, own in pairs])
    keys, wanted = codes[: len(parent)], codes[len(parent) :]
    rows = np.full(codes.max(initial=0) + 2, ORPHAN)
    rows[keys] = np.arange(len(keys))
    rows[NULL] = NULL
    return rows[wanted]


def key_checks(graph: Graph, tables: Tables, max_orphans: float) -> Iterator[KeyCheck]:
    for name, about in graph.tables.items():
        if about.key:
            codes = row_codes([tables[name][column] for column in about.key])
            key = f"the key {name}.{'+'.join(about.key)}"
            yield KeyCheck(name, f"{key} is never repeated", repeats(codes), 0.0)
            if len(about.key) == 1:
                yield KeyCheck(name, f"{key} is never null", codes == NULL, 0.0)
    for link in graph.links:
        is_orphan = parent_rows(graph, tables, link) == ORPHAN
        # A public table is copied whole, so its orphans could not be left out.
        tolerance = 0.0 if link.child in graph.public else max_orphans
        yield KeyCheck(link.child, f"{link} points at a row of {link.parent}", is_orphan, tolerance)


def check_keys(graph: Graph, tables: Tables, max_orphans: float) -> None:
    for _, words, is_broken, tolerance in key_checks(graph, tables, max_orphans):
        if is_broken.sum() > tolerance * len(is_broken):
            remedy = f"max_orphans allows {100 * tolerance:g}%" if tolerance else "none may"
            raise SourceInvalidError(
                f"Expected that {words}, but {is_broken.sum():,} of {len(is_broken):,} rows "
                f"break that, and {remedy}."
            )


def check_columns(graph: Graph, tables: Tables) -> None:
    for name, about in graph.tables.items():
        if name not in tables:
            raise InputError(f"tables: the source has no {name!r}; {suggestion(name, tables)}")
        check_names(tables[name].column_names)
        named = {"key": about.key, "parents": graph.foreign_columns(name)}
        for key, columns in (named | {"order": [about.order] if about.order else []}).items():
            for column in columns:
                check_plain_column(tables[name], column, f"tables.{name}.{key}")


def check_plain_column(table: pa.Table, name: str, spec_key: str) -> None:
    if name not in table.column_names:
        hint = suggestion(name, table.column_names)
        raise InputError(f"{spec_key}: the table has no column {name!r}; {hint}")
    if pa.types.is_nested(table[name].type):
        raise InputError(f"{spec_key}: {name!r} is nested. Name a column of plain values.")


def _stacked(keys: pa.ChunkedArray, foreign: pa.ChunkedArray, link: Link) -> pa.ChunkedArray:
    """Both in one type. pandas makes doubles of whole numbers that have a null among them."""
    first, second = arrow.plain(keys), arrow.plain(foreign)
    if second.null_count == len(second):
        second = pa.nulls(len(second), first.type)
    if first.type != second.type and all(arrow.whole_limit(c.type) for c in (keys, foreign)):
        first, second = (
            arrow.plain(arrow.as_integers(column)).cast(pa.decimal128(38, 0))
            for column in (keys, foreign)
        )
    if first.type != second.type:
        raise InputError(
            f"{link} is {foreign.type}, but the key of {link.parent!r} is {keys.type}. "
            "Give them one type."
        )
    return pa.chunked_array([first, second])
