"""PostgreSQL: DELETE and COPY in one transaction.

TRUNCATE would be quicker, but it makes readers wait, and shows empty tables to one whose snapshot
is older.
"""

import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv
from psycopg.copy import QueuedLibpqWriter
from psycopg.types.numeric import Oid

from synth.release.export.cells import as_json, as_postgres, is_binary, spelt, without_zone
from synth.release.export.database import (
    Column,
    Database,
    Existing,
    ExportError,
    Link,
    Load,
    Place,
)
from synth.sources.sql_schema import DeclaredSchema, Domain

_EXPORT_LOCK = int.from_bytes(b"synth")
_SETTINGS = {
    "timezone": "UTC",
    "client_encoding": "UTF8",
    "standard_conforming_strings": "on",
    "row_security": "off",  # An error, then, where a policy would make a table look empty.
    "jit": "off",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
}
_HELPER = "synth_export_"
# Errors whose first line names objects only. Any other may quote a value or a statement.
_SAFE = ("23", "25", "2B", "3F", "40", "42501", "42701", "42710", "42P07", "53", "55", "57", "0A")
_TABLES = """
    SELECT c.oid, n.nspname, c.relname, c.relkind = 'p', c.relispartition
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p')
"""
_COLUMNS = """
    WITH RECURSIVE based (oid, base) AS (
        SELECT oid, oid FROM pg_type WHERE typtype <> 'd' UNION ALL
        SELECT t.oid, b.base FROM pg_type t JOIN based b ON b.oid = t.typbasetype)
    SELECT attrelid, attname, format_type(base, NULL), attgenerated <> '',
        atthasdef OR attidentity <> ''
    FROM pg_attribute JOIN based ON based.oid = atttypid
    WHERE attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum
"""
_DESCENDANTS = """
    WITH RECURSIVE below (top, oid) AS (
        SELECT inhparent, inhrelid FROM pg_inherits UNION
        SELECT top, inhrelid FROM below JOIN pg_inherits ON inhparent = below.oid)
    SELECT top, oid FROM below
"""
_NAMES = """
    ARRAY(SELECT attname::text FROM unnest({0}key) WITH ORDINALITY k (number, place)
        JOIN pg_attribute ON (attrelid, attnum) = ({0}relid, number) ORDER BY place)
"""
_LINKS = f"""
    SELECT conrelid, {_NAMES.format("con")}, confrelid, {_NAMES.format("conf")}
    FROM pg_constraint WHERE contype = 'f'
"""
_UNINDEXED = f"""
    SELECT DISTINCT conrelid, {_NAMES.format("con")}
    FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
    WHERE contype = 'f' AND conrelid = ANY(%s) AND confrelid = ANY(%s) AND relkind = 'r'
        AND pg_has_role(relowner, 'USAGE') AND NOT EXISTS (
            SELECT FROM pg_index WHERE indrelid = conrelid AND indisvalid AND indpred IS NULL
                AND (indkey::int2[])[0:cardinality(conkey) - 1] @> conkey)
"""
# In `tgtype`, 7 stands for BEFORE INSERT FOR EACH ROW. In `ev_type`, 3 is INSERT and 4 is DELETE.
_TRIGGERS = """
    SELECT tgrelid, 'TRIGGER', tgname, tgenabled = 'A' FROM pg_trigger
    JOIN pg_class c ON c.oid = tgrelid AND pg_has_role(relowner, 'USAGE')
    WHERE tgrelid = ANY(%s) AND NOT tgisinternal AND tgenabled IN ('O', 'A')
        AND NOT (tgtype & 7 = 7 AND tgtype & 8 = 0 AND tgrelid = ANY(%s))
"""
_RULES = """
    SELECT ev_class, 'RULE', rulename, ev_enabled = 'A' FROM pg_rewrite
    WHERE ev_class = ANY(%s) AND ev_type::text = %s AND ev_enabled IN ('O', 'A')
"""
# A default may call a sequence that the column does not own.
_SEQUENCES = """
    SELECT attrelid, attname, seqrelid::regclass::text, seqincrement > 0 FROM (
        SELECT refobjid, refobjsubid, objid FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND deptype IN ('a', 'i')
        UNION SELECT adrelid, adnum, refobjid FROM pg_attrdef d
        JOIN pg_depend ON (classid, objid) = ('pg_attrdef'::regclass, d.oid)
    ) used (relation, number, sequence)
    JOIN pg_sequence ON seqrelid = sequence
    JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    JOIN pg_type t ON t.oid = atttypid AND typcategory = 'N' WHERE relation = ANY(%s)
"""
_CHANGED = """
    SELECT relname, n_tup_upd + n_tup_del FROM pg_stat_xact_user_tables
    WHERE n_tup_upd + n_tup_del > 0 AND relid <> ALL(%s)
"""


class Postgres(Database):
    dialect = "postgresql"
    types = {
        "binary": "bytea",
        "duration": "interval",
        "instant": "timestamptz",
        "json": "jsonb",
        "list": "{}[]",
        "uuid": "uuid",
    }
    driver_error = psycopg.Error
    has_schemas = has_infinite_dates = adds_links_later = True
    max_name_bytes = 63

    def default_schema(self) -> str:
        return self.run("SELECT current_schema()")[0][0] or "public"

    def begin(self) -> None:
        self.connection.prepare_threshold = None  # A pooler may not keep prepared statements.
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        path = f"{self.quote(self.schema)}, {self.run('SHOW search_path')[0][0]}"
        for name, value in (_SETTINGS | {"search_path": path}).items():
            self.run("SELECT set_config(%s, %s, true)", name, value)
        self.run(f"SELECT pg_advisory_xact_lock({_EXPORT_LOCK})")
        self.run("SET LOCAL lock_timeout = '60s'")
        self._restoring: list[str] = []

    def tables(self) -> dict[Place, Existing]:
        rows = self.run(_TABLES)
        self._places = {oid: Place(schema, name) for oid, schema, name, *_ in rows}
        self._partitioned = {self._places[row[0]] for row in rows if row[3]}
        partitions = {row[0] for row in rows if row[4]}
        tables = {oid: Existing(place, str(oid)) for oid, place in self._places.items()}
        for oid, name, *facts in self.run(_COLUMNS):
            if oid in tables:
                tables[oid].columns[name] = Column(*facts)
        for top, oid in self.run(_DESCENDANTS):
            if top in tables and oid in tables:
                below = tables[top].partitions if oid in partitions else tables[top].heirs
                below.append(self._places[oid])
        return {table.place: table for table in tables.values()}

    def links(self) -> list[Link]:
        places = self._places
        return [Link(places[a], own, places[b], theirs) for a, own, b, theirs in self.run(_LINKS)]

    def only(self, place: Place) -> str:
        return ("" if place in self._partitioned else "ONLY ") + self.name(place)

    def prepare(self, schemas: Iterable[str], declared: DeclaredSchema | None) -> None:
        super().prepare(schemas, declared)
        if not declared:
            return
        kinds = {
            name: f"TYPE {name} AS ENUM ({', '.join(map(self.literal, labels))})"
            for name, labels in declared.enums.items()
        }
        kinds |= {name: f"DOMAIN {name} AS {_based(own)}" for name, own in declared.domains.items()}
        for name, definition in kinds.items():
            if qualified := re.match(r'("([^"]|"")+"|[^".]+)(?=\.)', name):
                self.attempt([f"CREATE SCHEMA {qualified[0]}"])
            if not self.run("SELECT to_regtype(%s)", name)[0][0]:
                self.attempt([f"CREATE {definition}"])

    def drop(self, places: Sequence[Place], declared: DeclaredSchema | None) -> bool:
        if not self.attempt([f"DROP TABLE {', '.join(map(self.name, places))}"]):
            return False
        for name in reversed([*declared.enums, *declared.domains] if declared else []):
            self.attempt([f"DROP TYPE {name}"])  # It stays if anything else uses it.
        return True

    def numbering(self, place: Place, column: str, always: bool) -> tuple[list[str], str]:
        return [], f"GENERATED {'ALWAYS' if always else 'BY DEFAULT'} AS IDENTITY"

    def lock(self, tables: Sequence[Existing]) -> None:
        if names := ", ".join(self.name(table.place) for table in tables):
            self.run(f"LOCK TABLE {names} IN EXCLUSIVE MODE")  # Reading goes on.

    def hold_triggers(self, tables: Sequence[Existing], loads: Sequence[Load]) -> list[str]:
        """Where a column gets no value otherwise, a trigger before the insert may give it one."""
        partial = [
            load.table
            for load in loads
            for name, column in load.table.columns.items()
            if name not in load.columns and not column.has_default
        ]
        oids = self._oids(tables)
        held = self.run(_TRIGGERS, oids, self._oids(partial)) + self.run(_RULES, oids, "4")
        self._changed_before = set(self.run(_CHANGED, oids))
        return self._disable(held)

    def empty(self, tables: Sequence[Existing], links: Sequence[Link]) -> None:
        """In one statement, since foreign keys are checked at its end."""
        if not (full := [table for table in tables if self.has_rows(table.place)]):
            return
        # Without an index on a foreign key, each deleted parent would cost a scan of its children.
        for oid, columns in self.run(_UNINDEXED, self._oids(full), self._oids(full)):
            name = _HELPER + hashlib.sha256(repr((oid, columns)).encode()).hexdigest()[:16]
            table = self.name(self._places[oid])
            self.attempt([f"CREATE INDEX {name} ON {table} ({self.listed(columns)})"])
        self._at_once([f"DELETE FROM {self.only(table.place)}" for table in full])

    def load(self, load: Load, into: str | None = None) -> None:
        into = into or self.name(load.table.place)
        sql = f"COPY {into} ({self.listed(load.columns)}) FROM STDIN (FORMAT csv"
        # Frozen rows show in older snapshots too, which would otherwise find new tables empty.
        sql += ", FREEZE)" if load.is_all_new else ")"
        cursor, options = self.connection.cursor(), pyarrow.csv.WriteOptions(include_header=False)
        types = [load.table.columns[name].type for name in load.columns]
        # A thread sends the rows, so that the server works while the next ones are written.
        with cursor.copy(sql, writer=QueuedLibpqWriter(cursor)) as copy:
            for batch in load.batches:
                text, cells = io.BytesIO(), list(map(_copyable, batch.columns, types))
                pyarrow.csv.write_csv(pa.record_batch(cells, load.columns), text, options)
                copy.write(text.getbuffer())

    def load_group(self, loads: Sequence[Load]) -> None:
        if len(loads) == 1:
            return self.load(loads[0])
        inserts = []
        for number, load in enumerate(loads):
            table, columns = self.name(load.table.place), self.listed(load.columns)
            spare = f"pg_temp.{_HELPER}{number}"
            self.run(f"CREATE TEMP TABLE {spare} AS SELECT {columns} FROM {table} WITH NO DATA")
            self.load(load, spare)
            rows = f"OVERRIDING SYSTEM VALUE SELECT * FROM {spare}"
            inserts.append(f"INSERT INTO {table} ({columns}) {rows}")
        rules = self.run(_RULES, self._oids([load.table for load in loads]), "3")
        self._restoring += self._disable(rules)  # COPY ignores them by itself.
        self._at_once(inserts)
        for number in range(len(loads)):
            self.run(f"DROP TABLE pg_temp.{_HELPER}{number}")
        return None

    def finish(self, tables: Sequence[Existing]) -> None:
        self.run("SET CONSTRAINTS ALL IMMEDIATE")
        for sql in self._restoring:
            self.run(sql)
        if changed := sorted(set(self.run(_CHANGED, self._oids(tables))) - self._changed_before):
            raise ExportError(
                f"A trigger would change rows of {changed[0][0]!r}, which the export does not own. "
                "Export as the tables' owner, who can hold triggers back."
            )
        for oid, column, sequence, rises in self.run(_SEQUENCES, self._oids(tables)):
            self._move(sequence, rises, self._places[oid], column)
        for table in tables:
            self.run(f"ANALYZE {self.name(table.place)}")

    def commit(self) -> None:
        """Dropping an index waits for readers, so one that has to is left to the next export."""
        super().commit()
        helpers = f"SELECT oid::regclass::text FROM pg_class WHERE relname ~ '^{_HELPER}.{{16}}$'"
        with suppress(psycopg.Error):
            for (name,) in self.run(helpers + " AND pg_has_role(relowner, 'USAGE')"):
                self.run(f"SET LOCAL lock_timeout = '2s'; DROP INDEX {name}")

    @classmethod
    def explained(cls, error: Any) -> str:
        if (error.sqlstate or "").startswith(_SAFE):
            return str(error.diag.message_primary)
        place = re.search(r"(?m)^COPY .*?, line \d+, column (.*?): ", error.diag.context or "")
        return type(error).__name__ + (f" in the column {place[1]!r}" if place else "")

    @classmethod
    def is_outage(cls, error: Any) -> bool:
        is_lost = isinstance(error, psycopg.OperationalError) and not error.sqlstate
        return is_lost or (error.sqlstate or "").startswith(("08", "40", "55P03", "57P"))

    def _oids(self, tables: Iterable[Existing]) -> list[Oid]:
        places = {place for table in tables for place in (table.place, *table.partitions)}
        return [Oid(n) for n, own in self._places.items() if own in places]

    def _disable(self, held: Sequence[tuple[int, str, str, bool]]) -> list[str]:
        restoring = []
        for oid, kind, name, always in held:
            alter = f"ALTER TABLE ONLY {self.name(self._places[oid])}"
            what = f"{kind} {self.quote(name)}"
            self.run(f"{alter} DISABLE {what}")
            restoring.append(f"{alter} ENABLE {'ALWAYS' if always else ''} {what}")
        return restoring

    def _at_once(self, statements: Sequence[str]) -> None:
        steps = (f"step{number} AS ({sql})" for number, sql in enumerate(statements))
        self.run(f"WITH {', '.join(steps)} SELECT")

    def _move(self, sequence: str, rises: bool, place: Place, column: str) -> None:
        """Only ever forward, since a rollback of the transaction would not move it back."""
        end, past = ("max", ">=") if rises else ("min", "<=")
        self.run(
            f"SELECT setval({self.literal(sequence)}, last) FROM {sequence}, "
            f"(SELECT {end}({self.quote(column)})::bigint AS last FROM {self.name(place)}) own "
            f"WHERE last {past} last_value"
        )


def _based(domain: Domain) -> str:
    parts = [domain.type, *(f"CHECK ({check.sql})" for check in domain.checks)]
    parts += [f"DEFAULT {domain.default}"] if domain.default else []
    return " ".join(parts if domain.nullable else [*parts, "NOT NULL"])


def _copyable(cells: pa.Array, target: str) -> pa.Array:
    kind = cells.type
    if pa.types.is_nested(kind) and not target.endswith("[]"):
        return spelt(cells, as_json)
    if pa.types.is_nested(kind) or pa.types.is_duration(kind) or is_binary(kind):
        return spelt(cells, as_postgres)
    is_number = pa.types.is_boolean(kind) and target in ("smallint", "integer", "bigint")
    return cells.cast(pa.int8()) if is_number else without_zone(cells)
