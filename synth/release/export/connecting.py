"""From a URL to a `Database`, with errors that show neither the password nor a value."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from synth.errors import InputError, OutageError
from synth.release.export.database import Database, ExportError
from synth.spec.export import EXPORT_DIALECTS, check_url

PASSWORD_VARIABLE = "SYNTH_EXPORT_PASSWORD"
_CLASSES = {"postgres": "Postgres", "mysql": "MySql", "sqlite": "Sqlite", "duck": "Duck"}
_DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql"}


def shown(url: str) -> str:
    """The URL without its password, and without its query, which may hold another secret."""
    address = _parsed(url)
    user = f"{address.username}@" if address.username else ""
    server = f"{address.host or ''}{f':{address.port}' if address.port else ''}"
    return f"{address.drivername}://{user}{server}/{address.database or ''}"


@contextmanager
def connect(url: str, schema: str | None, password: str | None) -> Iterator[Database]:
    """Closing the connection undoes whatever was not committed."""
    address = _parsed(url)
    part = EXPORT_DIALECTS[address.get_backend_name()]
    if part == "sqlite" and schema not in (None, "main"):
        raise InputError("SQLite has no schemas. Leave the schema out.")
    try:
        kind = getattr(importlib.import_module(f"{__package__}.{part}"), _CLASSES[part])
    except ImportError:
        raise InputError(f"No driver is installed. Install prefect-synth[{part}].") from None
    if part in _DRIVERS:
        password = address.password or password or os.environ.get(PASSWORD_VARIABLE)
        address = address.set(drivername=_DRIVERS[part], password=password)
    with plain_errors(kind), closing(_connection(part, address)) as connection:
        yield kind(connection, schema)


@contextmanager
def plain_errors(kind: type[Database], doing: str = "") -> Iterator[None]:
    try:
        yield
    except kind.driver_error as error:
        failure = OutageError if kind.is_outage(error) else ExportError
        cause = kind.explained(error).rstrip(".")
        raise failure(f"{doing}{' ' if doing else 'The database says: '}{cause}.") from None


def _parsed(url: str) -> sa.URL:
    try:
        return sa.make_url(check_url(url))
    except (sa.exc.ArgumentError, ValueError) as error:
        cause = str(error) if isinstance(error, InputError) else "its port is not a number"
        raise InputError(f"Cannot read the database's URL: {cause}.") from None


def _connection(part: str, address: sa.URL) -> Any:
    if part in _DRIVERS:
        return _server_connection(address)
    if not address.database or address.database.startswith(":memory:"):
        raise InputError("The URL names no file. Write it as sqlite:///staging.db.")
    path = Path(address.database).expanduser().absolute()
    if not path.parent.is_dir():
        raise ExportError(f"{path.parent} does not exist. An absolute path takes four slashes.")
    if part == "sqlite":
        import sqlite3

        return sqlite3.connect(path, isolation_level=None)
    import duckdb

    # Attached under a name of ours, since by default it is the file's, which a schema may have too.
    connection, literal = duckdb.connect(), str(path).replace("'", "''")
    return connection.execute(f"ATTACH '{literal}' AS synth_export (TYPE duckdb); USE synth_export")


def _server_connection(address: sa.URL) -> Any:
    dialect = sa.create_engine(address).dialect
    arguments, options = dialect.create_connect_args(address)
    options = {"connect_timeout": 30, **options, "autocommit": True}
    options.pop("context", None)  # SQLAlchemy's own adapters.
    try:
        return dialect.connect(*arguments, **options)
    except (dialect.loaded_dbapi.Error, TypeError) as error:
        cause = str(error).partition("\n")[0]
        hint = f" Set {PASSWORD_VARIABLE}." if re.search("password", cause) else ""
        raise OutageError(f"Cannot connect: {cause}.{hint}") from None
