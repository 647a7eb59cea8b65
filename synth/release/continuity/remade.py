"""The tables that are made up, and not learned, keep their rows and keys too.

Each of their rows stands for a real one, and carried rows point at it as that one. Each fit deals
the keys out anew, so they are handed back to the rows that had them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from synth.columns.people import count_holders
from synth.dataset.fingerprints import fingerprints, numbered, row_fingerprints
from synth.dataset.keys import Tables
from synth.dataset.links import SourceLinks
from synth.dataset.tables import looked_up, taken_rows
from synth.fitting.arranging import Arrangement
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import in_secret_order
from synth.metrics.emptiness import is_empty
from synth.parsing import arrow
from synth.release.continuity.choosing import decoys
from synth.release.continuity.growth import CannotContinue
from synth.sampling.blocks import Block
from synth.spec.columns import ColumnSpec
from synth.synthesizer.engine import Engine


class Original(BaseModel):
    """What is kept of the real table behind a made-up one."""

    rows: list[int]
    """In the made-up rows' order, a keyed digest of the real row that each stands for."""
    shared: dict[str, list[int]]
    """By column, the fingerprints of the values that enough people hold."""


def originals(
    source: Tables, decisions: DatasetDecisions, keyed: Callable[[np.ndarray], np.ndarray]
) -> dict[str, Original]:
    arranged, found = Arrangement(decisions.spec, source), {}
    for name in decisions.remade:
        real, is_small = source[name], name in decisions.graph.small
        table = in_secret_order(real) if is_small else real
        key = table.select(decisions.spec.tables[name].key or table.column_names)
        shared = {}
        for column in decisions.remade_schema(name).names * is_small:
            values, codes = np.unique(fingerprints(real[column]), return_inverse=True)
            holders = count_holders(codes, arranged.holders(name))
            is_public = decisions.spec.tables[name].columns.get(column, ColumnSpec()).public
            least = 1 if is_public else decisions.spec.protection.min_rows
            shared[column] = values[holders >= least].tolist()
        rows = keyed(numbered(row_fingerprints(key.columns, len(key))))
        found[name] = Original(rows=rows.tolist(), shared=shared)
    return found


@dataclass
class Remade:
    """Today's made-up tables, with the live release's rows wherever those may stay."""

    engine: Engine
    live: Tables
    source: Tables
    then: Mapping[str, Original]
    now: Mapping[str, Original]
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._tables = dict(self.engine.fitted.public)
        self.is_new: dict[str, np.ndarray] = {}
        """By table, the rows whose late links are still to be chosen."""
        for name in filter(self._can_be_carried, self.now):
            self._follow(name)

    def carrying_engine(self) -> Engine:
        return Engine(self.engine.spec, replace(self.engine.fitted, public=self._tables))

    def whole(self, *, is_waiting: bool) -> dict[str, pa.Table]:
        """The release of a database of which nothing is learned."""
        tables, decisions = dict(self._tables), self.engine.decisions
        if not all(name in self.is_new for name in decisions.graph.small):
            raise CannotContinue("a small table's columns or rows no longer match the live one's")
        for name in decisions.graph.small * is_waiting:
            old, rows = self.live[name], np.arange(len(self.live[name]))
            tables[name] = _carried(old, tables[name], *self._staying(name, rows), into=old)
        block = Block(0, 1, 0, decisions.roots, (), int(self.rng.integers(2**62)))
        return self.engine.completed(tables, block, {} if is_waiting else self.is_new)

    @cached_property
    def _links(self) -> SourceLinks:
        return SourceLinks(self.engine.decisions.spec, self.source)

    def _can_be_carried(self, name: str) -> bool:
        """Not if rows were left out, since a row is known by its place."""
        old, new = self.live.get(name), self._tables[name]
        if old is None or name not in self.then:
            return False
        is_whole = (len(old), len(new)) == (len(self.then[name].rows), len(self.now[name].rows))
        return is_whole and old.schema == self.engine.decisions.remade_schema(name)

    def _follow(self, name: str) -> None:
        old, links = self.live[name], self._links
        at = _places(self.now[name].rows, self.then[name].rows)
        for key in links.key_columns(name):
            if key not in links.foreign_columns(name) and _is_unique(self._tables[name][key]):
                kept = _carried(old, self._tables[name], [key], at)[key]
                if _is_unique(kept):
                    self._tables = _rekeyed(self._tables, links, name, key, kept)
        table = _carried(old, self._tables[name], *self._staying(name, at))
        # A new row borrows a late link, which tells only whether it is null.
        rows = np.where(at < 0, self.rng.integers(max(len(old), 1), size=len(at)), at)
        for late in [one for one in old.schema if len(old) and one.name not in table.column_names]:
            table = table.append_column(late, taken_rows(old[late.name], rows))
        self._tables[name], self.is_new[name] = table, at < 0

    def _staying(self, name: str, at: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The columns that no link reads, and `at` without the rows that must go, nor some more."""
        old = self.live[name]
        fixed = {*self.engine.decisions.graph.shown[name], *self._links.joining_columns(name)}
        columns = [column for column in old.column_names if column not in fixed]
        faults = (self._is_forbidden(name, column) for column in columns)
        is_gone = np.logical_or.reduce([np.zeros(len(old), bool), *faults])
        others = self.rng.permutation(np.flatnonzero(~is_gone))
        is_gone[others[: decoys(int(is_gone.sum()), len(old))]] = True
        return columns, np.where(looked_up(is_gone, at, True), -1, at)

    def _is_forbidden(self, name: str, column: str) -> np.ndarray:
        """A value that too few people hold by now, and a made-up text that has become real."""
        cells = self.live[name][column]
        was_shared, is_shared = (
            np.isin(fingerprints(cells), np.array(one[name].shared.get(column, []), np.uint64))
            for one in (self.then, self.now)
        )
        is_real = _is_in(cells, self.source[name][column]) & arrow.is_text(cells.type)
        is_drawn = _is_in(cells, self.engine.fitted.public[name][column])
        is_allowed = is_shared | is_drawn | is_empty(cells)
        return np.asarray((was_shared | is_real) & ~is_allowed)


def _carried(
    old: pa.Table, new: pa.Table, columns: list[str], at: np.ndarray, into: pa.Table | None = None
) -> pa.Table:
    """`new`, or `into`, with these cells from the rows `at` of `old`. A row at -1 gets those of a
    row of `new` that repeats least of the rows that stay, and then of those that went."""
    staying = [_is_in(new[c], taken_rows(old[c], at[at >= 0])) for c in columns]
    earlier = [_is_in(new[c], old[c]) for c in columns]
    unused = np.lexsort([sum(own, np.zeros(len(new))) for own in (earlier, staying)])
    rows, table = at.copy(), new if into is None else into
    rows[at < 0] = len(old) + np.resize(unused, (at < 0).sum()) if len(new) else -1
    for name in columns:
        both = pa.chunked_array([*old[name].chunks, *new[name].chunks], new[name].type)
        table = _with_column(table, name, taken_rows(both, rows))
    return table


def _places(values: list[int], among: list[int]) -> np.ndarray:
    places = {one: at for at, one in enumerate(among)}
    return np.array([places.get(one, -1) for one in values], int)


def _rekeyed(
    tables: Tables, links: SourceLinks, name: str, key: str, values: pa.ChunkedArray
) -> dict[str, pa.Table]:
    """With other values of a key, in its own table and in those that point at it."""
    found, before = dict(tables), tables[name][key]
    for other, table in tables.items():
        for column in (c for c in table.column_names if links.origin(other, c) == (name, key)):
            own = fingerprints(table[column].cast(before.type)).tolist()
            cells = taken_rows(values, _places(own, fingerprints(before).tolist()))
            found[other] = _with_column(found[other], column, cells.cast(table[column].type))
    return found


def _with_column(table: pa.Table, name: str, values: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index(name), table.field(name), values)


def _is_in(values: pa.ChunkedArray, others: pa.ChunkedArray) -> np.ndarray:
    return np.isin(fingerprints(values), fingerprints(others))


def _is_unique(values: pa.ChunkedArray) -> bool:
    return not values.null_count and len(np.unique(fingerprints(values))) == len(values)
