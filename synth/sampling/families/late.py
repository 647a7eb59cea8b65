"""Write foreign keys, and choose the parents that no network chooses."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.constraints.unique_sets import joint
from synth.dataset.graph import Graph, LateLink, Link
from synth.dataset.keys import (
    NULL,
    ORPHAN,
    Tables,
    applies,
    referenced_rows,
    repeats,
    row_codes,
    shared_codes,
)
from synth.dataset.links import without_orphans
from synth.dataset.split import chosen_rows
from synth.dataset.tables import looked_up, taken_rows
from synth.errors import InputError
from synth.fitting.decisions import DatasetDecisions
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.spec.database import ForeignKey, foreign_keys

ROUNDS = 20
# The weight of a parent that is already another table's own, as a customer's address is.
TAKEN = 1e-6


def with_foreign_keys(
    graph: Graph,
    name: str,
    tables: Tables,
    parents: dict[Link, np.ndarray],
    schema: pa.Schema,
) -> pa.Table:
    """The table with its learned links. Where a parent contradicts a column that an earlier link
    wrote, such as a tenant's number, or has nothing to point at, `parents` gets another."""
    table, key = tables[name], graph.tables[name].key
    links = [link for link in graph.links if link.child == name]
    rng = derive_rng(len(table), "foreign keys", name)
    for link in sorted(links, key=lambda link: link.parent == name):
        declared, rows = graph.foreign_keys[link], parents[link]
        free = [column for column in link.columns if column not in table.column_names]
        known = {**tables, name: table}
        if len(free) < len(link.columns) or _keyless(known, declared).any():
            others = [c for c in key if c not in link.columns and c in table.column_names]
            is_in_key = {*link.columns, *others} >= set(key) and bool(set(free) & set(key))
            late = LateLink(link=declared, free=free, unique_beside=others if is_in_key else None)
            rows = parents[link] = _Choice(late, known, rng).mended(rows)
        table = _written(known, declared, rows, schema)
    return table


def needs_first_block(graph: Graph) -> bool:
    """Whether drawn rows point at keys of a small table that are those of the first block's."""
    free = {(one.link.child, column) for one in graph.late for column in one.free}
    links = (one.link for one in graph.late if one.link.child in graph.owning)
    return any(k.parent in graph.small and (k.parent, c) in free for k in links for c in k.keys)


def with_late_links(
    decisions: DatasetDecisions,
    tables: Tables,
    rng: np.random.Generator,
    reopened: Mapping[str, np.ndarray],
    *,
    is_first: bool,
) -> dict[str, pa.Table]:
    """`tables` has the public ones too, whose own links are chosen in the first block alone.

    A late link whose columns are there keeps each row that points at something, and is not
    `reopened`. A row that can have no parent is left out, with whatever points at it.
    """
    graph, tables = decisions.graph, dict(tables)
    changing = [*graph.owning, *graph.small * is_first]
    waiting = [one for one in graph.late if one.link.child in changing]
    links = [k for k in foreign_keys(decisions.spec.tables) if k.child in changing and waiting]
    absent = {one.link for one in waiting if not _has(tables[one.link.child], one.free)}
    while waiting:
        late = next((one for one in waiting if _is_ready(one, tables)), waiting[0])
        waiting.remove(late)
        link, child = late.link, tables[late.link.child]
        if not late.free:
            continue
        if link in absent:
            is_open = applies(child, link) & (
                rng.permutation(len(child)) < late.filled * len(child)
            )
            rows = np.where(is_open, ORPHAN, NULL)
        else:
            rows = referenced_rows(tables, link)
            rows[(rows >= 0) & reopened.get(link.child, False)] = ORPHAN
        is_open = rows == ORPHAN
        rows = _Choice(late, tables, rng).made(rows, _weights(late, graph, tables, rng))
        kept = _without_cells(child, late.free, is_open)
        schema = decisions.folding.source_schema(link.child)
        table = _written({**tables, link.child: kept}, link, rows, schema, late.free)
        is_lacking = is_open & (rows < 0) & (late.filled == 1)
        tables[link.child] = chosen_rows(table, ~is_lacking) if is_lacking.any() else table
        reopened = {n: own[~is_lacking] if n == link.child else own for n, own in reopened.items()}
    return _without_repeats(decisions, without_orphans(tables, links))


def _without_repeats(
    decisions: DatasetDecisions, tables: dict[str, pa.Table]
) -> dict[str, pa.Table]:
    """A group may have too few parents for a key, as when a user was drawn with more memberships
    than the tenant has projects. A parent from another tenant would be worse than no row."""
    graph = decisions.graph
    for name in (name for name in graph.owning if graph.side_links(name)):
        table, key = tables[name], graph.tables[name].key
        is_linked = any(set(key).issuperset(link.columns) for link in graph.side_links(name))
        if is_linked and (is_repeat := repeats(row_codes([table[c] for c in key]))).any():
            links = [k for k in foreign_keys(decisions.spec.tables) if k.child in graph.owning]
            tables = without_orphans(tables | {name: chosen_rows(table, ~is_repeat)}, links)
    return tables


def _has(table: pa.Table, columns: Iterable[str]) -> bool:
    return set(columns) <= set(table.column_names)


def _is_ready(late: LateLink, tables: Tables) -> bool:
    given = (column for column in late.link.columns if column not in late.free)
    return _has(tables[late.link.parent], late.link.keys) and _has(tables[late.link.child], given)


def _weights(late: LateLink, graph: Graph, tables: Tables, rng: np.random.Generator) -> np.ndarray:
    name = late.link.parent
    weights = np.ones(len(tables[name]))
    if late.spread:
        weights = rng.gamma(1 / late.spread, late.spread, len(weights)) + TAKEN
    if (owning := graph.owning.get(name)) and owning.parent == name and not late.agrees:
        rows = referenced_rows(tables, graph.foreign_keys[owning])
        weights[rows[rows >= 0]] *= TAKEN
    return weights


class _Choice:
    """Among the parents that agree with a row. Within a table, only earlier rows are chosen, so
    that nobody is their own boss's boss."""

    def __init__(self, late: LateLink, tables: Tables, rng: np.random.Generator) -> None:
        self.late, self.tables, self.rng, link = late, tables, rng, late.link
        pairs = zip(link.columns, link.keys, strict=True)
        self.required = [pair for pair in pairs if pair[0] not in late.free]
        child = tables[link.child]
        beside = [child[c] for c in late.unique_beside or [] if c in child.column_names]
        self.beside = row_codes(beside) + 1 if beside else np.zeros(len(child), np.int64)

    def mended(self, rows: np.ndarray) -> np.ndarray:
        """Parents stay as popular as they were drawn to be."""
        offered, wanted = self._kinds(self.required)
        theirs = looked_up(offered, rows, NULL)
        is_wrong = (rows >= 0) & ((theirs < 0) | ((wanted >= 0) & (theirs != wanted)))
        weights = np.bincount(rows[rows >= 0], minlength=len(offered)) + TAKEN
        made = self.made(np.where(is_wrong, ORPHAN, rows), weights)
        return np.where(made < 0, rows, made)

    def made(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`rows`, with a parent for each ORPHAN that can have one."""
        rows = rows.copy()
        attempts = [[*self.required, *self.late.agrees], self.required]
        for pairs in attempts[not self.late.agrees :]:
            offered, wanted = self._kinds(pairs)
            for _ in range(1 if self.late.unique_beside is None else ROUNDS):
                self._draw(rows, offered, wanted, weights)
                rows[self._repeated(rows)] = ORPHAN
            if self.late.unique_beside is not None:
                self._take_unused(rows, offered, wanted)
            if not self.late.must_be_unique:
                self._draw(rows, offered, wanted, weights)
        return rows

    def _kinds(self, pairs: list[tuple[str, str]]) -> tuple[np.ndarray, np.ndarray]:
        """A parent suits a row with the same number."""
        offered, wanted = shared_codes(self.tables, self.late.link, pairs)
        return np.where(_keyless(self.tables, self.late.link), NULL, offered), wanted

    def _draw(
        self, rows: np.ndarray, offered: np.ndarray, wanted: np.ndarray, weights: np.ndarray
    ) -> None:
        at, span = np.flatnonzero((rows == ORPHAN) & (wanted >= 0)), len(offered) + 1
        order = np.argsort(offered, kind="stable")
        line, is_own = offered[order] * span + order, self.late.link.child == self.late.link.parent
        first = np.searchsorted(line, wanted[at] * span)
        last = np.searchsorted(line, wanted[at] * span + (at if is_own else span))
        running = np.concatenate([[0], np.cumsum(weights[order])])
        spots = running[first] + self.rng.random(len(at)) * (running[last] - running[first])
        chosen = np.clip(np.searchsorted(running, spots, "right") - 1, first, last - 1)
        alone = at if is_own and self.late.filled == 1 else ORPHAN
        rows[at] = looked_up(order, np.where(last > first, chosen, -1), alone)

    def _repeated(self, rows: np.ndarray) -> np.ndarray:
        if self.late.unique_beside is None:
            return np.zeros(len(rows), bool)
        return repeats(joint([rows, self.beside]))

    def _take_unused(self, rows: np.ndarray, offered: np.ndarray, wanted: np.ndarray) -> None:
        """For rows that need nearly every parent, which luck would not find."""
        is_open = (rows == ORPHAN) & (wanted >= 0) & (self.late.link.child != self.late.link.parent)
        for group, kind in np.unique(np.stack([self.beside, wanted], 1)[is_open], axis=0):
            at = np.flatnonzero(is_open & (self.beside == group) & (wanted == kind))
            unused = np.setdiff1d(np.flatnonzero(offered == kind), rows[self.beside == group])
            rows[at[: len(unused)]] = self.rng.permutation(unused)[: len(at)]


def _keyless(tables: Tables, link: ForeignKey) -> np.ndarray:
    """The parents that nothing can point at."""
    nulls = [tables[link.parent][key].is_null().to_numpy() for key in link.keys]
    return np.asarray(np.logical_or.reduce(nulls))


def _without_cells(table: pa.Table, columns: list[str], is_gone: np.ndarray) -> pa.Table:
    rows = np.where(is_gone, NULL, np.arange(len(table)))
    for at, field in enumerate(table.schema):
        if field.name in columns and is_gone.any():
            table = table.set_column(at, field, taken_rows(table[at], rows))
    return table


def _written(
    tables: Tables,
    link: ForeignKey,
    rows: np.ndarray,
    schema: pa.Schema,
    only: list[str] | None = None,
) -> pa.Table:
    """The child, with the parents' keys in each cell that has no value yet."""
    table = tables[link.child]
    for column, key in zip(link.columns, link.keys, strict=True):
        if only is not None and column not in only:
            continue
        field = schema.field(column)
        values = _cast(taken_rows(tables[link.parent][key], rows), field, link)
        if column in table.column_names:
            both = pc.coalesce(
                arrow.storage(table[column]), arrow.storage(pa.chunked_array([values]))
            )
            table, values = table.drop_columns(column), arrow.dressed(both, field.type)
        table = table.append_column(field, values)
    return table


def _cast(keys: pa.ChunkedArray, field: pa.Field, link: ForeignKey) -> pa.Array:
    if keys.null_count == len(keys):
        return pa.nulls(len(keys), field.type)
    try:
        return arrow.dressed(arrow.plain(keys), field.type)
    except pa.ArrowException:
        raise InputError(
            f"{link} is {field.type}, which has no room for the fresh keys of {link.parent}. "
            "Ask for fewer roots, or widen its type in the source."
        ) from None
