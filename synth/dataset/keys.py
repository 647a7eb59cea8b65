"""Match foreign keys with keys, and find what is wrong with either."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.graph import Graph, Link
from synth.errors import InputError
from synth.parsing import arrow
from synth.spec.base import suggestion
from synth.spec.database import DatabaseSpec, ForeignKey, foreign_keys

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
    return referenced_rows(tables, graph.foreign_keys[link])


def referenced_rows(tables: Tables, link: ForeignKey) -> np.ndarray:
    """For each row of the child, its parent's row number, NULL or ORPHAN."""
    keys, wanted = shared_codes(tables, link, zip(link.columns, link.keys, strict=True))
    rows = np.full(max(keys.max(initial=0), wanted.max(initial=0)) + 2, ORPHAN)
    rows[keys] = np.arange(len(keys))
    rows[NULL] = NULL
    return np.where(applies(tables[link.child], link), rows[wanted], NULL)


def shared_codes(
    tables: Tables, link: ForeignKey, pairs: Iterable[tuple[str, str]]
) -> tuple[np.ndarray, np.ndarray]:
    """The parent's and the child's `row_codes`, for pairs of a child's and a parent's column."""
    child, parent = tables[link.child], tables[link.parent]
    columns = [_stacked(parent[key], child[own], link) for own, key in pairs]
    codes = row_codes(columns) if columns else np.zeros(len(parent) + len(child), np.int64)
    return codes[: len(parent)], codes[len(parent) :]


def applies(child: pa.Table, link: ForeignKey) -> np.ndarray:
    """Which rows name the link's table, if a column does that."""
    if not link.when:
        return np.ones(len(child), bool)
    names = arrow.plain(child[link.when[0]]).cast(pa.large_string())
    return np.asarray(pc.equal(names, link.when[1]).fill_null(False))


def key_checks(spec: DatabaseSpec, tables: Tables, max_orphans: float) -> Iterator[KeyCheck]:
    """Of all that the spec declares, on tables in the source's shape."""
    links = foreign_keys(spec.tables)
    for name, about in spec.tables.items():
        referenced = [link.keys for link in links if link.parent == name]
        for key in filter(None, dict.fromkeys([tuple(about.key), *referenced])):
            codes = row_codes([tables[name][column] for column in key])
            words = f"the key {name}.{'+'.join(key)}"
            yield KeyCheck(name, f"{words} is never repeated", repeats(codes), 0.0)
            if len(key) == 1 and [*key] == about.key:
                yield KeyCheck(name, f"{words} is never null", codes == NULL, 0.0)
    for link in links:
        is_orphan = referenced_rows(tables, link) == ORPHAN
        # A public table is copied whole, so its orphans could not be left out.
        tolerance = 0.0 if link.child in spec.public else max_orphans
        yield KeyCheck(link.child, f"{link} points at a row of {link.parent}", is_orphan, tolerance)


def check_plain_column(table: pa.Table, name: str, spec_key: str) -> None:
    if name not in table.column_names:
        hint = suggestion(name, table.column_names)
        raise InputError(f"{spec_key}: the table has no column {name!r}; {hint}")
    if pa.types.is_nested(table[name].type):
        raise InputError(f"{spec_key}: {name!r} is nested. Name a column of plain values.")


def _stacked(keys: pa.ChunkedArray, foreign: pa.ChunkedArray, link: ForeignKey) -> pa.ChunkedArray:
    """Both in one type. pandas makes doubles of whole numbers that have a null among them."""
    first, second = arrow.plain(keys), arrow.plain(foreign)
    if second.null_count == len(second):
        second = pa.nulls(len(second), first.type)
    elif not len(first):
        first = pa.nulls(0, second.type)
    elif link.when and arrow.is_text(second.type):  # One column holds keys of several types.
        first = first.cast(second.type)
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
