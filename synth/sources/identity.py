"""Tell one database from another by asking it, since many URLs can lead to the same one."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from synth.sources.opening import is_sql

_FILE = "file:"
_PATHS = {
    "sqlite": "SELECT file FROM pragma_database_list WHERE name = 'main'",
    "duckdb": "SELECT path FROM duckdb_databases() WHERE database_name = current_database()",
}
_POSTGRES = """
    SELECT oid, extract(epoch FROM pg_postmaster_start_time()),
        has_function_privilege('pg_control_system()', 'EXECUTE')
    FROM pg_database WHERE datname = current_database()
"""
_MYSQL = """
    SHOW GLOBAL VARIABLES
    WHERE Variable_name IN ('server_uuid', 'server_uid', 'hostname', 'port', 'datadir')
"""


def identifiers(dialect: str, ask: Callable[[str], Sequence[Sequence[Any]]]) -> list[str]:
    """Any one of them identifies the database that `ask` runs queries in."""
    if dialect in _PATHS:
        path = ask(_PATHS[dialect])[0][0]
        return [f"{_FILE}{Path(path).resolve()}"] if path else []
    if dialect == "postgresql":
        database, started, may_ask = ask(_POSTGRES)[0]
        # A replica has its primary's system identifier, which a restart does not change.
        system = ask("SELECT system_identifier FROM pg_control_system()")[0] if may_ask else []
        return [f"postgresql:{server}/{database}" for server in (*system, started)]
    if dialect in ("mysql", "mariadb"):
        settings = {row[0]: row[1] for row in ask(_MYSQL)}
        server = settings.get("server_uuid") or sorted(settings.items())
        return [f"mysql:{server}/{ask('SELECT DATABASE()')[0][0]}"]
    return []


def source_identifiers(where: str, password: str | None) -> list[str]:
    if not is_sql(where):
        return []
    from synth.sources.sql import connect  # SQLAlchemy is slow to import.

    with connect(where, password) as connection:
        name = connection.dialect.name
        return identifiers(name, lambda sql: connection.exec_driver_sql(sql).all())


def is_same_database(some: Sequence[str], others: Sequence[str]) -> bool:
    return any(one == other or _is_same_file(one, other) for one in some for other in others)


def _is_same_file(one: str, other: str) -> bool:
    """A hard link or a second mount gives a file another path."""
    paths = [Path(own.removeprefix(_FILE)) for own in (one, other) if own.startswith(_FILE)]
    return len(paths) == 2 and all(map(Path.exists, paths)) and paths[0].samefile(paths[1])
