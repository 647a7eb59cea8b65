"""DuckDB: INSERT straight from Arrow, in one transaction."""

import re
from collections.abc import Sequence
from typing import Any

import duckdb
import pyarrow as pa

from synth.release.export.cells import as_json, spelt
from synth.release.export.database import (
    Column,
    Database,
    Existing,
    Link,
    Load,
    Place,
    parents_first,
)

_HERE = "database_name = current_database()"
_OF_TABLE = f"{_HERE} AND schema_name = ? AND lower(table_name) = lower(?)"
_STAMP = "(replaced by synth export)"
_TABLES = f"SELECT schema_name, table_name, sql, comment FROM duckdb_tables() WHERE {_HERE}"
_COLUMNS = f"""
    SELECT schema_name, table_name, column_name, lower(data_type), is_generated
    FROM duckdb_columns() WHERE {_HERE} ORDER BY column_index
"""
_LINKS = f"""
    SELECT schema_name, c.table_name, constraint_column_names, t.table_name, referenced_column_names
    FROM duckdb_constraints() c JOIN duckdb_tables() t USING (database_name, schema_name)
    WHERE {_HERE} AND lower(referenced_table) = lower(t.table_name)
"""
_COMMENTS = f"""
    SELECT column_name, comment FROM (FROM duckdb_tables() UNION ALL BY NAME FROM duckdb_columns())
    WHERE {_OF_TABLE} AND comment IS NOT NULL
"""
_TRIGGERS = f"SELECT trigger_name, sql FROM duckdb_triggers() WHERE {_OF_TABLE}"
_DEFAULTS = f"SELECT column_name, column_default FROM duckdb_columns() WHERE {_OF_TABLE}"
_WORDS = re.compile(r"(?i)(NOT NULL|CHECK|primary key|unique|foreign key) constraint")


class Duck(Database):
    dialect = "duckdb"
    types = {
        "binary": "BLOB",
        "duration": "INTERVAL",
        "instant": "TIMESTAMPTZ",
        "json": "JSON",
        "list": "{}[]",
        "uuid": "UUID",
    }
    driver_error = duckdb.Error
    has_schemas = has_infinite_dates = True
    has_full_links = False

    def run(self, sql: str, *values: Any) -> list[tuple]:
        return self.connection.execute(sql, values).fetchall()  # A cursor is another connection.

    def default_schema(self) -> str:
        return "main"

    def begin(self) -> None:
        self.run("SET TimeZone = 'UTC'; SET enable_progress_bar = false; BEGIN")

    def tables(self) -> dict[Place, Existing]:
        tables = {
            Place(*at): Existing(Place(*at), sql, stamp=_STAMP * (_STAMP in (comment or "")))
            for *at, sql, comment in self.run(_TABLES)
        }
        for schema, table, name, kind, is_generated in self.run(_COLUMNS):
            if own := tables.get(Place(schema, table)):
                own.columns[name] = Column(kind, is_generated)
        return tables

    def links(self) -> list[Link]:
        rows = self.run(_LINKS)
        return [Link(Place(*r[:2]), r[2], Place(r[0], r[3]), r[4]) for r in rows]

    def accepts(self, place: Place, statements: Sequence[str]) -> bool:
        """DuckDB has no savepoints, so they are tried in a database in memory."""
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as trial:
            try:
                for sql in (f"CREATE SCHEMA IF NOT EXISTS {self.quote(place.schema)}", *statements):
                    trial.execute(sql)
            except duckdb.Error:
                return False
        return True

    def numbering(self, place: Place, column: str, always: bool) -> tuple[list[str], str]:
        sequence = self.name(Place(place.schema, re.sub(r"\W", "_", f"{place.name}_{column}_seq")))
        default = f"DEFAULT nextval({self.literal(sequence)})"
        return [f"CREATE SEQUENCE IF NOT EXISTS {sequence}"], default

    def hold_triggers(self, tables: Sequence[Existing], loads: Sequence[Load]) -> list[str]:
        restoring = []
        for table in tables:
            for name, sql in self.run(_TRIGGERS, *table.place):
                self.run(f"DROP TRIGGER {self.quote(name)} ON {self.name(table.place)}")
                restoring.append(sql)
        return restoring

    def empty(self, tables: Sequence[Existing], links: Sequence[Link]) -> None:
        """DuckDB cannot delete a parent in the transaction that deleted its children. So tables
        that foreign keys point at are dropped and made again, with those that point at them."""
        full = [table.place for table in tables if self.has_rows(table.place)]
        linked = {link.parent for link in links if link.parent in full}
        for _ in links:
            linked |= {link.child for link in links if link.parent in linked}
        ours = {table.place for table in tables}
        # Another's table that has rows stays, and DuckDB then refuses to drop its parent.
        remade = [place for place in sorted(linked) if place in ours or not self.has_rows(place)]
        remade = [place for group in parents_first(remade, links) for place in group]
        statements = [sql for place in remade for sql in self._definition(place)]
        self.drop(remade[::-1], None)
        for sql in statements:
            self.run(sql)
        super().empty(tables, links)

    def load(self, load: Load) -> None:
        types = [load.table.columns[name].type for name in load.columns]
        batches = (
            pa.record_batch(list(map(_insertable, batch.columns, types)), load.columns)
            for batch in load.batches
        )
        place, into = load.table.place, f"INSERT INTO {self.name(load.table.place)} BY NAME"
        own = [link for link in self.links() if link.child == link.parent == place]
        if own and (rows := list(batches)):
            self.connection.register("synth_rows", pa.Table.from_batches(rows))
            self._load_by_generation(into, own)
        for batch in batches:
            self.connection.register("synth_rows", batch)
            self.run(f"{into} FROM synth_rows")

    def finish(self, tables: Sequence[Existing]) -> None:
        for table in tables:
            for name, default in self.run(_DEFAULTS, *table.place):
                call = re.fullmatch(r"nextval\((.+)\)", default or "")
                if call and "int" in table.columns[name].type:
                    last = f"(SELECT max({self.quote(name)}) FROM {self.name(table.place)})"
                    self.run(f"SELECT setval({call[1]}, greatest({last}::BIGINT, {default}))")

    def stamp(self, tables: Sequence[Existing]) -> None:
        """Of all that ends with a table, only its comment hinders no migration."""
        comments = {Place(*at): comment or "" for *at, _, comment in self.run(_TABLES)}
        for place in (own.place for own in tables if _STAMP not in comments[own.place]):
            comment = self.literal(f"{comments[place]} {_STAMP}".lstrip())
            self.run(f"COMMENT ON TABLE {self.name(place)} IS {comment}")

    @classmethod
    def explained(cls, error: Any) -> str:
        if isinstance(error, duckdb.IOException | duckdb.CatalogException):
            return str(error).partition("\n")[0]
        kind = _WORDS.search(str(error))
        return f"a row breaks a {kind[0]}" if kind else type(error).__name__

    @classmethod
    def is_outage(cls, error: Any) -> bool:
        return isinstance(error, duckdb.IOException) and "lock" in str(error)

    def _definition(self, place: Place) -> list[str]:
        statements = [
            sql
            for catalog in ("duckdb_tables()", "duckdb_indexes()", "duckdb_triggers()")
            for (sql,) in self.run(f"SELECT sql FROM {catalog} WHERE {_OF_TABLE}", *place)
        ]
        for column, comment in self.run(_COMMENTS, *place):
            table = self.name(place)
            about = f"COLUMN {table}.{self.quote(column)}" if column else f"TABLE {table}"
            statements.append(f"COMMENT ON {about} IS {self.literal(comment)}")
        return statements

    def _load_by_generation(self, into: str, links: Sequence[Link]) -> None:
        """DuckDB looks for a row's parent only among the rows of earlier statements."""
        ready = " AND ".join(
            f"({' OR '.join(f'{self.quote(name)} IS NULL' for name in link.columns)} "
            f"OR ({self.listed(link.columns)}) IN "
            f"(SELECT ({self.listed(link.parent_columns)}) FROM {self.name(link.parent)}))"
            for link in links
        )
        self.run("CREATE OR REPLACE TEMP TABLE synth_waiting AS FROM synth_rows")
        while len(rows := self._taken(f"DELETE FROM synth_waiting WHERE {ready} RETURNING *")):
            self.connection.register("synth_rows", rows)
            self.run(f"{into} FROM synth_rows")
        self.run(f"{into} FROM synth_waiting")  # Any that are left raise the constraint's error.

    def _taken(self, sql: str) -> pa.Table:
        return self.connection.execute(sql).to_arrow_table()


def _insertable(cells: pa.Array, target: str) -> pa.Array:
    is_text = pa.types.is_nested(cells.type) and target in ("json", "varchar")
    return spelt(cells, as_json) if is_text else cells
