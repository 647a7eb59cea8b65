"""SQLite: DELETE and one prepared INSERT, in one transaction."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from synth.release.export.cells import basic
from synth.release.export.database import (
    Column,
    Database,
    Existing,
    Link,
    Load,
    Place,
    grouped_links,
)

# A virtual table has no page, and its module may be missing here.
_TABLES = "SELECT name, rootpage, sql FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
_COLUMNS = "SELECT name, lower(type), hidden > 1 FROM pragma_table_xinfo(?)"
# A foreign key spells names in any case, and one with no columns points at the parent's key.
_LINKS = """
    SELECT link.id, child.name, link."from", parent.name, coalesce(link."to",
        (SELECT name FROM pragma_table_info(parent.name) WHERE pk = link.seq + 1))
    FROM sqlite_master child, pragma_foreign_key_list(child.name) link
    JOIN sqlite_master parent ON parent.name = link."table" COLLATE NOCASE AND parent.type = 'table'
    WHERE child.type = 'table' ORDER BY link.seq
"""
_TRIGGERS = """
    SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE
"""
_SAFE = ("UNIQUE constraint", "NOT NULL constraint", "cannot store", "duplicate column")


class Sqlite(Database):
    dialect = "sqlite"
    types = {
        "binary": "BLOB",
        "duration": "REAL",
        "float64": "REAL",
        "instant": "TIMESTAMP",
        "int16": "INTEGER",
        "int32": "INTEGER",
        "int64": "INTEGER",
        "json": "TEXT",
        "uuid": "TEXT",
    }
    driver_error = sqlite3.Error
    text_type = "BLOB"
    checks_links = False

    def default_schema(self) -> str:
        return "main"

    def begin(self) -> None:
        self.run("PRAGMA foreign_keys = OFF")  # So tables load in any order, and nothing cascades.
        self.run("PRAGMA busy_timeout = 60000")
        self.run("PRAGMA cache_size = -262144")  # Readers wait once a transaction outgrows it.
        self.run("BEGIN IMMEDIATE")
        self.stamp([])

    def stamp(self, tables: Sequence[Existing]) -> None:
        """SQLite counts every change to any table's definition."""
        self._stamp = str(self.run("PRAGMA schema_version")[0][0])

    def tables(self) -> dict[Place, Existing]:
        tables = [
            Existing(self._at(name), f"{page} {sql}", stamp=self._stamp)
            for name, page, sql in self.run(_TABLES)
        ]
        for table in tables:
            for name, kind, is_generated in self.run(_COLUMNS, table.place.name):
                table.columns[name] = Column(kind, bool(is_generated))
        return {table.place: table for table in tables}

    def links(self) -> list[Link]:
        rows = self.run(_LINKS)
        return grouped_links((r[0], self._at(r[1]), r[2], self._at(r[3]), r[4]) for r in rows)

    def hold_triggers(self, tables: Sequence[Existing], loads: Sequence[Load]) -> list[str]:
        held = [row for table in tables for row in self.run(_TRIGGERS, table.place.name)]
        for name, _ in held:
            self.run(f"DROP TRIGGER {self.quote(name)}")
        return [sql for _, sql in held]

    def load(self, load: Load) -> None:
        marks = ", ".join("?" * len(load.columns))
        into = f"{self.name(load.table.place)} ({self.listed(load.columns)})"
        for batch in load.batches:
            columns = (
                basic(cells, load.table.columns[name].type).to_pylist()
                for cells, name in zip(batch.columns, load.columns, strict=True)
            )
            rows = zip(*columns, strict=True)
            self.connection.executemany(f"INSERT OR ABORT INTO {into} VALUES ({marks})", rows)

    @classmethod
    def explained(cls, error: Any) -> str:
        """What follows a colon may be the text of a CHECK."""
        text = str(error)
        if text.startswith(_SAFE) or text.endswith(" already exists"):
            return text
        is_of_statement = getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"
        return "SQLITE_ERROR" if is_of_statement else text.partition(":")[0]

    @classmethod
    def is_outage(cls, error: Any) -> bool:
        return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")

    def _at(self, name: str) -> Place:
        return Place(self.schema, name)
