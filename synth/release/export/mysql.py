"""MySQL and MariaDB: DELETE and INSERTs of many rows each, in one transaction.

LOAD DATA LOCAL is switched off on most servers, and turns a value that does not fit into a warning.
"""

import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pymysql
from pymysql.constants import ER

from synth.errors import OutageError
from synth.release.export.cells import basic, is_binary, spelt
from synth.release.export.database import (
    Column,
    Database,
    Existing,
    ExportError,
    Link,
    Load,
    Place,
    grouped_links,
)

log = logging.getLogger("synth.release")
_STATEMENT_BYTES = 1 << 20
# With the checks of foreign keys off, tables load in any order, and no delete cascades.
_SETTINGS = """
    SET SESSION autocommit = 0, foreign_key_checks = 0, time_zone = '+00:00', sql_safe_updates = 0,
        lock_wait_timeout = 60,
        sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'
"""
_TABLES = """
    SELECT table_name, create_time, transactions = 'YES' FROM information_schema.tables
    JOIN information_schema.engines USING (engine)
    WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
"""
_COLUMNS = """
    SELECT table_name, column_name, LOWER(data_type), extra REGEXP '(VIRTUAL|STORED) GENERATED'
    FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position
"""
_LINKS = """
    SELECT constraint_name, table_schema, table_name, column_name,
        referenced_table_schema, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE referenced_table_name IS NOT NULL
        AND DATABASE() IN (table_schema, referenced_table_schema)
    ORDER BY ordinal_position
"""
_TRIGGERS = """
    SELECT event_object_table, trigger_name, action_statement FROM information_schema.triggers
    WHERE event_object_schema = DATABASE() AND event_manipulation <> 'UPDATE'
"""
_SEQUENCES = """
    SELECT table_name, column_name, column_default FROM information_schema.columns
    WHERE table_schema = DATABASE() AND column_default LIKE 'nextval(%)'
"""
_NAMES = {number: name for name, number in vars(ER).items() if isinstance(number, int)}
# Errors that name objects only: rights, missing tables and databases, nulls, and CHECKs.
_SAFE = {1044, 1048, 1050, 1060, 1071, 1114, 1118, 1142, 1146, 1153, 1290, 1364, 3819, 4025}
_OUTAGES = {1053, 1205, 1213, 1927, 2006, 2013}


class MySql(Database):
    dialect = "mysql"
    types = {
        "binary": "LONGBLOB",
        "duration": "DECIMAL(26, 6)",
        "float32": "FLOAT",
        "instant": "DATETIME(6)",
        "json": "JSON",
        "key binary": "VARBINARY({})",
        "key text": "VARCHAR({}) COLLATE utf8mb4_bin",
        "text": "LONGTEXT",
        "time": "TIME(6)",
        "timestamp": "DATETIME(6)",
        "uuid": "CHAR(36)",
    }
    driver_error = pymysql.Error
    text_type = "BINARY"
    has_transactional_ddl = checks_links = False
    max_name_bytes = 64
    table_options = " ENGINE = InnoDB CHARACTER SET utf8mb4"

    def __init__(self, connection: Any, schema: str | None) -> None:
        super().__init__(connection, schema)
        known = "SELECT 1 FROM information_schema.schemata WHERE schema_name = %s"
        if not self.run(known, self.schema):
            self.run(f"CREATE DATABASE {self.quote(self.schema)}")
        self.run(f"USE {self.quote(self.schema)}")

    def default_schema(self) -> str:
        if not (name := self.run("SELECT DATABASE()")[0][0]):
            raise ExportError("The URL names no database. Add one to it, or give a schema.")
        return name

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def literal(self, text: str) -> str:
        return super().literal(text.replace("\\", "\\\\"))

    def name(self, place: Place) -> str:
        return f"{self.quote(place.schema)}.{self.quote(place.name)}"

    def begin(self) -> None:
        self.connection.set_character_set("utf8mb4")
        self.run(_SETTINGS)
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        if not self.run("SELECT GET_LOCK(%s, 3600)", f"synth {self.schema}"[:64])[0][0]:
            raise OutageError("Another export has held the database for an hour. Run again.")
        self._with_triggers: set[str] = set()

    def tables(self) -> dict[Place, Existing]:
        rows = self.run(_TABLES)
        self._untransactional = {name for name, _, has_transactions in rows if not has_transactions}
        tables = {name: Existing(Place(self.schema, name), str(made)) for name, made, _ in rows}
        for table, name, kind, is_generated in self.run(_COLUMNS):
            if table in tables:
                tables[table].columns[name] = Column(kind, bool(is_generated))
        return {table.place: table for table in tables.values()}

    def links(self) -> list[Link]:
        rows = self.run(_LINKS)
        return grouped_links((r[0], Place(*r[1:3]), r[3], Place(*r[4:6]), r[6]) for r in rows)

    def accepts(self, place: Place, statements: Sequence[str]) -> bool:
        drop = f"DROP TABLE IF EXISTS {self.name(place)}"
        try:
            for sql in (drop, *statements):
                self.run(sql)
        except pymysql.Error:
            return False
        finally:
            self.run(drop)
        return True

    def numbering(self, place: Place, column: str, always: bool) -> tuple[list[str], str]:
        return [], "AUTO_INCREMENT"

    def lock(self, tables: Sequence[Existing]) -> None:
        """Reading for update locks an empty table's gap too. LOCK TABLES would keep readers out."""
        self.run("COMMIT")  # What was created is there to stay, and later reads are fresh.
        for table in tables:
            if table.place.name in self._untransactional:
                raise ExportError(
                    f"{table.place} has an engine without transactions, so a reader could see "
                    "half of its rows. Make it InnoDB."
                )
            self.run(f"SELECT 1 FROM {self.name(table.place)} LIMIT 1 FOR UPDATE")

    def hold_triggers(self, tables: Sequence[Existing], loads: Sequence[Load]) -> list[str]:
        """MySQL cannot, so one that may change another table's rows is refused."""
        own = {table.place.name for table in tables}
        others = {place.name.lower() for place in self.tables() if place.name not in own}
        for table, name, body in self.run(_TRIGGERS):
            if table not in own:
                continue
            words = {a or b for a, b in re.findall(r"`([^`]+)`|([\w$]+)", body.lower())}
            if "call" in words or (words & {"update", "delete", "replace"} and words & others):
                raise ExportError(
                    f"The trigger {name!r} may change rows of a table that the export does not "
                    "own, and MySQL cannot hold it back. Drop it from this database."
                )
            log.warning("The trigger %r runs for each row, and may change it.", name)
            self._with_triggers.add(table)
        return []

    def empty(self, tables: Sequence[Existing], links: Sequence[Link]) -> None:
        super().empty(sorted(tables, key=lambda table: self._has_no_trigger(table.place)), links)

    def order(self, places: Sequence[Place], links: Sequence[Link]) -> list[list[Place]]:
        """Tables with triggers go first, so that what those write into the others is replaced."""
        return [[place] for place in sorted(places, key=self._has_no_trigger)]

    def load(self, load: Load) -> None:
        if self._with_triggers:
            self.empty([load.table], [])
        start = f"INSERT INTO {self.name(load.table.place)} ({self.listed(load.columns)}) VALUES "
        types = [load.table.columns[name].type for name in load.columns]
        for batch in load.batches:
            rows = _joined(",", *map(_literals, map(basic, batch.columns, types), types))
            statement = np.cumsum(pc.binary_length(rows).to_numpy()) // _STATEMENT_BYTES
            for some in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(statement)) + 1):
                self.run(f"{start}({'),('.join(rows.take(some).to_pylist())})")

    def finish(self, tables: Sequence[Existing]) -> None:
        """AUTO_INCREMENT follows the inserts. MariaDB's sequences do not, and never move back."""
        places = {table.place.name: table.place for table in tables}
        for table, column, default in self.run(_SEQUENCES):
            if table in places:
                query = f"SELECT MAX({self.quote(column)}) FROM {self.name(places[table])}"
                if isinstance(last := self.run(query)[0][0], int):
                    self.run(f"SELECT SETVAL({default.removeprefix('nextval(')[:-1]}, {last})")

    @classmethod
    def explained(cls, error: Any) -> str:
        number, text = error.args if len(error.args) == 2 else (0, "")
        if number in _SAFE:
            return text
        place = re.search(r"(?s).* (for (column|key) \S+)( at row \d+)?$", text)
        return f"error {number} {_NAMES.get(number, '')} {place[1] if place else ''}".strip()

    @classmethod
    def is_outage(cls, error: Any) -> bool:
        return isinstance(error, pymysql.InterfaceError) or bool(_OUTAGES & {*error.args[:1]})

    def _has_no_trigger(self, place: Place) -> bool:
        return place.name not in self._with_triggers


def _literals(cells: pa.Array, target: str) -> pa.Array:
    if is_binary(cells.type):
        return spelt(cells, lambda value: f"X'{value.hex()}'").fill_null("NULL")
    text = cells.cast(pa.large_string())
    if target.startswith(("date", "timestamp")):  # A zero date that few people have is blank.
        text = pc.replace_substring_regex(text, "^$", "0000-00-00")
    if not pa.types.is_integer(cells.type):
        escaped = pc.replace_substring(pc.replace_substring(text, "\\", "\\\\"), "'", "''")
        text = _joined("", "'", escaped, "'")
    return text.fill_null("NULL")


def _joined(separator: str, *parts: pa.Array | str) -> pa.Array:
    large = pa.large_string()
    pieces = (pa.scalar(p, large) if isinstance(p, str) else p for p in (*parts, separator))
    return pc.binary_join_element_wise(*pieces)
