"""A sample of bounded size from a table of any size, which keeps its rare classes."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.split import chosen_rows, chosen_values
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.sources.source import Source

MAX_ROWS = 1_000_000
MAX_CELLS = 25_000_000
MAX_CLASSES = 1_000
# A rare class is topped up to this many times protection's count, so that it outlasts the split.
FLOOR_FACTOR = 4
# Topping up overstates those classes, so it adds at most this share to the sample.
MAX_ADDED = 0.02


def is_bounded(rows: int, columns: int) -> bool:
    """Whether a table of this size is used whole."""
    return rows <= uniform_rows(columns) * (1 + MAX_ADDED)


def bounded_subset(table: Source | pa.Table, seed: int, min_rows: int) -> pa.Table:
    """Uniformly drawn rows, in the source's order, and more of each class that too few hold.

    A class is a value that `min_rows` or more rows hold, in a text, whole-number or boolean
    column of at most MAX_CLASSES values. A source within the bounds is returned whole.
    """
    source = table if isinstance(table, Source) else _InMemory(table)
    if is_bounded(source.rows, len(source.schema)):
        return source.read() if source is table else table
    size, rng = uniform_rows(len(source.schema)), derive_rng(seed, "bounded sample")
    chosen = np.arange(source.rows) < size
    rng.shuffle(chosen)
    classes = (_class_codes(source, field) for field in source.schema)
    wanted = [_top_up(codes, chosen, min_rows, rng) for codes in classes if codes is not None]
    room = MAX_ADDED * size
    for rows in sorted(wanted, key=len):
        if (room := room - len(rows)) >= 0:
            chosen[rows] = True
    return _gather(source, chosen)


class _InMemory(Source):
    def __init__(self, table: pa.Table) -> None:
        self._table, self.rows, self.schema = table, table.num_rows, table.schema

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        yield self._table.select(self._chosen(columns).names)


def uniform_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def _class_codes(source: Source, field: pa.Field) -> np.ndarray | None:
    """Each row's class, with null as one; None if the column does not hold classes."""
    kind = arrow.plain_type(field.type)
    if not (arrow.is_text(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        return None
    classes, codes = pa.array([], kind), []
    for block in source.blocks([field.name]):
        values = arrow.plain(block[field.name])
        classes = pc.unique(pa.chunked_array([classes, values]))
        if len(classes) > MAX_CLASSES:
            return None
        codes.append(pc.index_in(values, classes).to_numpy().astype(np.int16))
    return np.concatenate(codes)


def _top_up(
    codes: np.ndarray, chosen: np.ndarray, min_rows: int, rng: np.random.Generator
) -> np.ndarray:
    """The row numbers that bring each class up to the floor, or to all the rows that it has."""
    counts = np.bincount(codes)
    held = np.bincount(codes[chosen], minlength=len(counts))
    short = np.where(counts >= min_rows, FLOOR_FACTOR * max(min_rows, 5) - held, 0)
    rows = rng.permutation(np.flatnonzero((short > 0)[codes] & ~chosen))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    rank = np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows])
    return rows[rank < short[codes[rows]]]


def _gather(source: Source, chosen: np.ndarray) -> pa.Table:
    # A dictionary is read whole: no one block tells which of its levels other rows hold.
    coded = [field.name for field in source.schema if pa.types.is_dictionary(field.type)]
    columns = {name: chosen_values(source.read([name])[name], chosen) for name in coded}
    if others := [name for name in source.schema.names if name not in coded]:
        parts, start = [], 0
        for block in source.blocks(others):
            parts.append(chosen_rows(block, chosen[start : (start := start + len(block))]))
        columns |= dict(zip(others, pa.concat_tables(parts).columns, strict=True))
    return pa.table([columns[name] for name in source.schema.names], schema=source.schema)
