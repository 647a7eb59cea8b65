"""Mend the written rows that break what their schema declares.

Learned columns were held to it while they were drawn, so what is left is mostly in made-up values
and foreign keys. Candidates are tried in turn. One stays if it mends its row and breaks nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth.constraints.declared import candidates
from synth.constraints.declared.kinds import (
    Declared,
    Expression,
    Unique,
    clashes,
    failures,
    hashes,
    with_values,
)
from synth.dataset.keys import repeats
from synth.dataset.tables import taken_rows
from synth.parsing import arrow
from synth.spec.database import ForeignKey

PASSES = 2

Change = dict[str, pa.Array]
"""New values of some columns, for each broken row."""


@dataclass
class Mender:
    """`fixed` columns never change. `links` may, in this order, to other keys of their `parents`.

    `block` is the number of the sample's block, which keeps its numbered texts apart from others'.
    """

    declared: Declared
    rng: np.random.Generator
    fixed: Sequence[str] = ()
    links: Sequence[ForeignKey] = ()
    parents: Mapping[str, pa.Table] | None = None
    block: int = 0

    def mended(self, table: pa.Table) -> pa.Table:
        if not len(table):
            return table
        for name in self.declared.numbered if self.block else ():
            table = with_values(table, name, self._numbered(table, name, np.arange(len(table))))
        table = self.declared.completed(table)
        faults = self._faults(table, np.zeros(len(table), bool))
        declared = self.declared
        for _ in range(PASSES):
            for at, one in enumerate([*declared.checks, *declared.uniques, *declared.exclusives]):
                if faults[at].any():
                    table, faults = self._mend(table, faults, at, one)
        return table

    def _mend(
        self, table: pa.Table, faults: np.ndarray, at: int, broken: Expression
    ) -> tuple[pa.Table, np.ndarray]:
        rows = np.flatnonzero(faults[at])
        is_left = np.ones(len(rows), bool)
        for change in self._changes(table, rows, broken):
            is_tried = np.zeros(len(table), bool)
            is_tried[rows[is_left]] = True
            after = self._faults(self._changed(table, rows, change, is_left), is_tried)[:, rows]
            is_mended = is_left & ~after[at] & ~(after & ~faults[:, rows]).any(0)
            if is_mended.any():
                table, is_left = self._changed(table, rows, change, is_mended), is_left & ~is_mended
            if not is_left.any():
                break
        return table, self._faults(table, np.zeros(len(table), bool))

    def _faults(self, table: pa.Table, is_tried: np.ndarray) -> np.ndarray:
        """(checks, unique sets and periods, rows). Of two equal rows, a tried one is the repeat."""
        order, codes = np.argsort(is_tried, kind="stable"), hashes(self.declared.uniques, table)
        repeated = np.zeros(codes.shape, bool)
        for own, found in zip(codes, repeated, strict=True):
            found[order] = repeats(own[order])
        periods = [clashes(one, table, is_tried) for one in self.declared.exclusives]
        return np.vstack([failures(self.declared.checks, table), repeated, *periods])

    def _changed(
        self, table: pa.Table, rows: np.ndarray, change: Change, is_chosen: np.ndarray
    ) -> pa.Table:
        places = np.arange(len(table))
        places[rows[is_chosen]] = len(table) + np.flatnonzero(is_chosen)
        for name, values in change.items():
            kind = table.field(name).type
            new = values if values.type == kind else arrow.dressed(values, kind)
            both = pa.chunked_array([*table[name].chunks, new])
            table = with_values(table, name, taken_rows(both, places))
        return self.declared.completed(table)

    def _changes(self, table: pa.Table, rows: np.ndarray, broken: Expression) -> Iterator[Change]:
        """Made-up columns go first, as they tell nothing; then links; learned columns last."""
        names = [name for name in self.declared.sources(broken.columns) if name not in self.fixed]
        links = [link for link in self.links if set(link.columns) & set(names)]
        own = [name for name in names if not any(name in link.columns for link in links)]
        for name in (name for name in own if name in self.declared.made_up):
            yield from ({name: values} for values in self._values(table, rows, name, broken))
        for link in links:
            yield from self._parents(table, rows, link, broken)
        if len(names) == 2 and len({link.parent for link in links}) == 1 and not own:
            first, second = (taken_rows(table[name], rows).combine_chunks() for name in names)
            yield dict(zip(names, (second, first), strict=True))
        for name in (name for name in own if name not in self.declared.made_up):
            yield from ({name: values} for values in self._values(table, rows, name, broken))
        for name in names if not isinstance(broken, Unique) else ():
            if table.field(name).nullable:
                yield {name: pa.nulls(len(rows), table.field(name).type)}

    def _values(
        self, table: pa.Table, rows: np.ndarray, name: str, broken: Expression
    ) -> Iterator[pa.Array]:
        kind, declared = table.field(name).type, self.declared
        is_free_text = name in declared.made_up and arrow.is_text(kind)
        is_free_text &= not isinstance(kind, pa.JsonType)
        if is_free_text:
            held = arrow.plain(taken_rows(table[name], rows))
            yield from candidates.texts(held, broken, declared.lengths.get(name), self.rng)
        if name not in declared.numbered:
            yield from candidates.others(table[name], len(rows), self.rng)
        if is_free_text and isinstance(broken, Unique):
            yield self._numbered(table, name, rows)
            held = arrow.plain(taken_rows(table[name], rows))
            for check in (one for one in declared.checks if one.columns == [name]):
                yield from candidates.texts(held, check, declared.lengths.get(name), self.rng)
        read = table.select(list(dict.fromkeys([*broken.columns, name])))
        yield from candidates.nearby(read.take(rows), name, broken)

    def _numbered(self, table: pa.Table, name: str, rows: np.ndarray) -> pa.Array:
        numbers = [f"{self.block}-" * bool(self.block) + str(row + 1) for row in rows]
        held = taken_rows(table[name], rows).to_pylist()
        return pa.array(
            candidates.numbered(held, numbers, self.declared.lengths.get(name)), pa.string()
        )

    def _parents(
        self, table: pa.Table, rows: np.ndarray, link: ForeignKey, broken: Expression
    ) -> Iterator[Change]:
        """For a unique set, the parents that no row points at come first."""
        parent = (self.parents or {})[link.parent]
        used = set(table[link.columns[0]].to_pylist()) if isinstance(broken, Unique) else set()
        is_used = np.array([key in used for key in parent[link.keys[0]].to_pylist()], bool)
        pools = [np.flatnonzero(~is_used), np.arange(len(parent))]
        for pool in (pool for pool in pools for _ in range(2 * candidates.DRAWS) if len(pool)):
            chosen = np.resize(self.rng.permutation(pool), len(rows))
            keys = (taken_rows(parent[key], chosen).combine_chunks() for key in link.keys)
            yield dict(zip(link.columns, keys, strict=True))
