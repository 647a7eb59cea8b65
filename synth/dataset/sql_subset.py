"""Choose roots inside a SQL database, so that only their families are read.

The roots are those with the lowest hashes of their keys. So a source that grows keeps nearly all of
them, and the choice needs no table of its own in the database.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from synth.errors import InputError
from synth.sources.sql import SqlReader
from synth.spec.database import ForeignKey, foreign_keys
from synth.spec.table import TableSpec

HASHES = 2**60


@dataclass
class Hasher:
    """SQL for a number below HASHES that follows from some columns of a row, and from the seed."""

    connection: sa.Connection
    seed: int

    def __post_init__(self) -> None:
        self._dialect = self.connection.dialect.name
        if self._dialect == "sqlite":
            self.connection.connection.create_function("synth_hash", -1, _hash, deterministic=True)
        elif self._dialect not in ("postgresql", "mysql", "mariadb", "duckdb"):
            raise InputError(f"subset: {self._dialect} cannot choose one. Give a query or a view.")

    def of(self, rows: sa.FromClause, names: Sequence[str]) -> sa.ColumnElement:
        columns = [rows.c[name] for name in names]
        seed = sa.literal_column(str(self.seed % 2**31), sa.Integer)
        if self._dialect == "sqlite":
            return sa.func.synth_hash(seed, *columns)
        text = sa.func.concat_ws(sa.literal_column("'|'"), seed, *columns)
        if self._dialect == "postgresql":
            return sa.func.hashtextextended(text, 0).op("&")(HASHES - 1)
        if self._dialect == "duckdb":
            return sa.func.md5_number_lower(text).op(">>")(4).self_group()
        return sa.cast(sa.func.conv(sa.func.left(sa.func.md5(text), 15), 16, 10), sa.BigInteger)

    def below(self, rows: sa.FromClause, names: Sequence[str], bound: int) -> sa.ColumnElement:
        return sa.Grouping(self.of(rows, names)) <= sa.literal(bound, sa.BigInteger)

    def bound(self, rows: sa.FromClause, names: Sequence[str], count: int, size: int) -> int:
        """The hash up to which the `size` rows have `count` different values; or the last of all.

        A first bound spares the database from sorting every row. It widens if rows share values.
        """
        guess = HASHES * (count + count // 5 + 100) // max(size, 1)
        while True:
            guess, own = min(guess, HASHES - 1), self.of(rows, names).label("hash")
            lowest = sa.select(own).where(self.below(rows, names, guess)).distinct()
            chosen = lowest.order_by(sa.column("hash")).limit(count).subquery()
            found, last = self.connection.execute(
                sa.select(sa.func.count(), sa.func.max(chosen.c.hash))
            ).one()
            if found == count or guess == HASHES - 1:
                return int(last) if found == count else guess
            guess = 2 * guess * count // max(found, 1)


def _hash(*values: Any) -> int:
    return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=8).digest()) % HASHES


def count_rows(connection: sa.Connection, rows: sa.FromClause) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(rows)) or 0


@dataclass
class Families:
    """The rows to read of each table, for `roots` of the root's.

    A table below the root has the rows that descend from those. Any other private table has the
    rows that those point at, and is whole if it is no larger than the subset.
    """

    reader: SqlReader
    spec: TableSpec
    sizes: Mapping[str, int]
    roots: int
    chosen: dict[str, sa.FromClause] = field(default_factory=dict)
    owning: list[ForeignKey] = field(default_factory=list)

    def __post_init__(self) -> None:
        root, self._hasher = self.spec.root or "", Hasher(self.reader.connection, self.spec.seed)
        rows, key = self.reader.rows(root), self._key(root)
        if set(person := self.spec.protection.person_columns) <= set(rows.c.keys()):
            key = person or key
        self._bound = self._hasher.bound(rows, key, self.roots, self.sizes[root])
        self.chosen[root] = (
            sa.select(rows).where(self._hasher.below(rows, key, self._bound)).subquery()
        )
        while name := self._next(self._descendants, lambda link: (link.child, link.parent)):
            self.chosen[name] = self._descending(name)
        while name := self._next(self._private, lambda link: (link.parent, link.child)):
            self.chosen[name] = self._pointed_at(name)

    @cached_property
    def _private(self) -> list[str]:
        return sorted(name for name in self.spec.tables if name not in self.spec.public)

    @cached_property
    def _links(self) -> list[ForeignKey]:
        """Between private tables: the required ones first, and then as their columns stand."""

        def place(link: ForeignKey) -> tuple:
            columns = self.reader.schema.tables[link.child].columns
            at = [at for at, own in enumerate(columns) if own.name in link.columns]
            return self._is_optional(link), at, link.parent, link.when or ()

        links = [k for k in foreign_keys(self.spec.tables) if k.child != k.parent]
        return sorted((k for k in links if {k.child, k.parent} <= set(self._private)), key=place)

    @cached_property
    def _descendants(self) -> list[str]:
        found = [self.spec.root or ""]
        for name in found:
            found += sorted({link.child for link in self._links if link.parent == name} - {*found})
        return found

    def _next(self, names: Sequence[str], ends: Any) -> str | None:
        """A table that waits for no other. In a cycle, the first that can do without."""
        left = [name for name in names if name not in self.chosen]
        pairs = [ends(link) for link in self._links]
        free = [name for name in left if not any((name, other) in pairs for other in left)]
        able = [name for name in left if any((name, other) in pairs for other in self.chosen)]
        return next(iter([*free, *able, *left]), None)

    def _descending(self, name: str) -> sa.FromClause:
        """A row goes with the first parent that it has. Those with none are chosen like roots."""
        rows, parts, earlier = self.reader.rows(name), list[sa.Select](), list[sa.ColumnElement]()
        for link in (k for k in self._links if k.child == name and k.parent in self.chosen):
            self.owning += [link] * (not parts)
            keys = sa.select(*_cells(self.chosen[link.parent].alias(), link.keys, link))
            is_linked = _is_linked(rows, link)
            is_chosen = _row(_cells(rows, link.columns, link)).in_(keys)
            parts.append(sa.select(rows).where(is_linked, is_chosen, *earlier))
            earlier.append(sa.not_(is_linked))
            if not self._is_optional(link):
                break
        else:
            parts.append(sa.select(rows).where(*earlier).where(self._share(name, rows)))
        return sa.union_all(*parts).subquery()

    def _pointed_at(self, name: str) -> sa.FromClause:
        rows = self.reader.rows(name)
        links = [k for k in self._links if k.parent == name and k.child in self.chosen]
        if self.sizes[name] <= self.roots:
            return rows
        if not links:
            return sa.select(rows).where(self._share(name, rows)).subquery()
        first, wanted = min(links, key=lambda link: bool(link.when)), []
        for link in (k for k in links if (k.keys, bool(k.when)) == (first.keys, bool(first.when))):
            child = self.chosen[link.child].alias()
            wanted.append(
                sa.select(*_cells(child, link.columns, link)).where(_is_linked(child, link))
            )
        keys = sa.select(sa.union(*wanted).subquery())
        return sa.select(rows).where(_row(_cells(rows, first.keys, first)).in_(keys)).subquery()

    def _share(self, name: str, rows: sa.FromClause) -> sa.ColumnElement:
        return self._hasher.below(rows, self._key(name), self._bound)

    def _key(self, name: str) -> list[str]:
        declared = self.reader.schema.tables[name]
        return self.spec.tables[name].key or declared.key or [own.name for own in declared.columns]

    def _is_optional(self, link: ForeignKey) -> bool:
        table = self.reader.schema.tables[link.child]
        return bool(link.when) or any(table.column(name).nullable for name in link.columns)


def _cells(rows: sa.FromClause, names: Sequence[str], link: ForeignKey) -> list[sa.ColumnElement]:
    """A column that points at several tables need not have the type of each one's key."""
    return [_text(rows.c[name]) if link.when else rows.c[name] for name in names]


def _text(column: sa.ColumnElement) -> sa.ColumnElement:
    return sa.cast(column, sa.Text)


def _row(cells: list[sa.ColumnElement]) -> sa.ColumnElement:
    return sa.tuple_(*cells) if len(cells) > 1 else cells[0]


def _is_linked(rows: sa.FromClause, link: ForeignKey) -> sa.ColumnElement:
    """Never null, so that it can be negated."""
    tests: list[sa.ColumnElement] = [rows.c[name].is_not(None) for name in link.columns]
    if link.when:
        tests += [rows.c[link.when[0]].is_not(None), _text(rows.c[link.when[0]]) == link.when[1]]
    return sa.and_(*tests)
