"""What PostgreSQL's catalog knows and SQLAlchemy's inspector does not tell."""

import datetime as dt
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from synth.sources.sql_schema import Check, Domain

_RELATIONS = """
    SELECT c.oid,
        CASE WHEN nspname = current_schema() THEN '' ELSE nspname || '.' END || relname AS name,
        ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno) AS above,
        (SELECT count(*) FROM pg_attribute
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS width,
        CASE WHEN c.relispartition AND c.relkind <> 'p'
            THEN coalesce(pg_get_partition_constraintdef(c.oid), 'true') END AS bounds,
        (SELECT json_object_agg(conname, json_build_object(
                'terms', ARRAY(SELECT ARRAY[pg_get_indexdef(conindid, n::int, false), oprname::text]
                    FROM unnest(conexclop) WITH ORDINALITY AS own(operator, n)
                    JOIN pg_operator o ON o.oid = own.operator ORDER BY n),
                'where', pg_get_expr(indpred, indrelid)) ORDER BY conname)
            FROM pg_constraint JOIN pg_index ON indexrelid = conindid
            WHERE conrelid = c.oid AND contype = 'x') AS exclusions,
        (SELECT json_object_agg(conname, confrelid) FROM pg_constraint
            WHERE conrelid = c.oid AND contype = 'f') AS parents,
        has_schema_privilege(c.relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
            AND NOT EXISTS (SELECT FROM pg_depend  -- An extension's tables are not the user's.
                WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
            ) AS is_offered
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') ORDER BY c.oid
"""
_COLUMNS = """
    SELECT attname, atttypid, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = :oid AND attnum > 0 AND NOT attisdropped
"""
_TYPE = """
    SELECT format_type(t.oid, NULL) AS name, typtype AS kind, typbasetype AS base,
        format_type(typbasetype, typtypmod) AS base_name, typnotnull, typdefault,
        CASE WHEN typcategory = 'A' THEN typelem ELSE 0 END AS item,
        ARRAY(SELECT enumlabel::text FROM pg_enum
            WHERE enumtypid = t.oid ORDER BY enumsortorder) AS labels,
        ARRAY(SELECT ARRAY[conname::text, pg_get_expr(conbin, 0)] FROM pg_constraint
            WHERE contypid = t.oid AND contype = 'c' ORDER BY conname) AS checks
    FROM pg_type t WHERE t.oid = :oid
"""


class Inheritance:
    """Partitions and inheritance. A query of a table also gives the rows of those below it."""

    def __init__(self, connection: sa.Connection) -> None:
        is_postgres = connection.dialect.name == "postgresql"
        rows = connection.execute(sa.text(_RELATIONS)).all() if is_postgres else []
        self.relations = {row.name: row for row in rows}
        self._names = {row.oid: row.name for row in rows}

    def above(self, name: str) -> list[str]:
        own = self.relations.get(name)
        return [self._names[oid] for oid in own.above] if own else []

    def parent(self, name: str, foreign_key: str) -> str | None:
        """The inspector gives no schema, or the child's, for a parent on the search path."""
        own = self.relations.get(name)
        return self._names[int(own.parents[foreign_key])] if own else None

    def whole(self, name: str) -> str:
        """The table that stands for a partition, or for an heir that adds no column."""
        above = self.above(name)
        if len(above) == 1 and self.relations[above[0]].width == self.relations[name].width:
            return self.whole(above[0])
        return name

    def reader(self, name: str, listed: Collection[str]) -> str | None:
        """The one listed table whose rows these count as: itself, or the nearest above it."""
        if name in listed:
            return name
        return next(filter(None, (self.reader(one, listed) for one in self.above(name))), None)

    def left_to_others(self, name: str, listed: Collection[str]) -> list[int]:
        """The `tableoid`s in a query of `name` whose rows another listed table reads."""
        below = [own for own in self.relations.values() if self.reader(own.name, [name])]
        return [own.oid for own in below if self.reader(own.name, listed) != name]

    def bounds(self, name: str) -> str | None:
        """Hashed partitions take any row."""
        parts = [own for own in self.relations.values() if self.reader(own.name, [name])]
        bounds = [own.bounds for own in parts if own.bounds]
        if any("satisfies_hash_partition" in own for own in bounds):
            return None
        return " OR ".join(f"({own})" for own in bounds) or None


class Types:
    """Resolves the columns' types, and gathers the enums and domains that they use."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection, self._known = connection, dict[int, sa.Row]()
        self.enums: dict[str, list[str]] = {}
        self.domains: dict[str, Domain] = {}

    def of_table(self, oid: int) -> dict[str, dict[str, Any]]:
        """For each column, the fields of its `DeclaredColumn` that follow from its type."""
        rows = self._connection.execute(sa.text(_COLUMNS), {"oid": oid}).all()
        return {name: self._resolved(kind, written) for name, kind, written in rows}

    def _resolved(self, oid: int, written: str) -> dict[str, Any]:
        if oid not in self._known:
            self._known[oid] = self._connection.execute(sa.text(_TYPE), {"oid": oid}).one()
        kind, own = self._known[oid], {"type": written, "base_type": written}
        if kind.item:
            item = self._resolved(kind.item, written.removesuffix("[]"))
            return own | {"base_type": f"{item['base_type']}[]", "values": item.get("values")}
        if kind.kind == "e":
            return own | {"values": self.enums.setdefault(kind.name, kind.labels)}
        if kind.kind != "d":
            return own
        base = self._resolved(kind.base, kind.base_name)
        checks = [Check(name=name, sql=sql) for name, sql in kind.checks]
        self.domains[kind.name] = Domain(
            type=kind.base_name,
            nullable=not kind.typnotnull,
            default=kind.typdefault,
            checks=checks,
        )
        added = {"type": written, "domain_checks": base.get("domain_checks", []) + checks}
        return base | added | ({"nullable": False} if kind.typnotnull else {})


def read_infinite_dates(connection: sa.Connection) -> None:
    """Have psycopg read them as the ends of Python's calendar, where it would stop."""
    from psycopg.types import datetime as loaders

    first, last = dt.datetime.min, dt.datetime.max
    kinds = {
        "date": (loaders.DateLoader, first.date(), last.date()),
        "timestamp": (loaders.TimestampLoader, first, last),
        "timestamptz": (
            loaders.TimestamptzLoader,
            first.replace(tzinfo=dt.UTC),
            last.replace(tzinfo=dt.UTC),
        ),
    }
    for name, (base, low, high) in kinds.items():
        loader = _with_ends(base, {b"-infinity": low, b"infinity": high})
        connection.connection.adapters.register_loader(name, loader)


def _with_ends(base: Any, ends: dict[bytes, dt.date]) -> type:
    class Loader(base):
        def load(self, data: bytes) -> Any:
            return ends.get(bytes(data)) or super().load(data)

    return Loader
