"""A table or a query of a SQL database, streamed in batches."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa

from synth.errors import InputError, OutageError
from synth.spec.base import suggestion
from synth.spec.database import RelatedTable
from synth.spec.source import SourceOptions
from synth.tables.source import Source, check_distinct
from synth.tables.spool import Spool, SpooledSource
from synth.tables.sql_types import as_array, column_type, declared_type

PASSWORD_VARIABLE = "SYNTH_SOURCE_PASSWORD"
# A driver hands over a Python object for each cell, at about a hundred bytes.
_BATCH_CELLS = 200_000


@contextmanager
def connect(url: str, password: str | None = None) -> Iterator[sa.Connection]:
    """A connection that sees one snapshot. On SQLite and PostgreSQL it cannot write."""
    address = sa.make_url(url)
    label, engine = str(address), _engine(address, password or os.environ.get(PASSWORD_VARIABLE))
    try:
        connection = engine.connect()
    except sa.exc.DBAPIError as error:
        raise OutageError(f"Cannot connect to {label}: {_first_line(error)}") from None
    try:
        with connection:
            _begin_snapshot(connection)
            yield connection
    except sa.exc.DBAPIError as error:
        if error.connection_invalidated:
            raise OutageError(f"The connection to {label} was lost. Run again.") from None
        raise InputError(f"{label} could not be read: {_without_cells(error)}") from None


def read_sql(connection: sa.Connection, options: SourceOptions, infer_types: bool = True) -> Source:
    label, declared = str(connection.engine.url), {}
    streamed = {"stream_results": True}
    if options.query:
        # With no parameters, the driver leaves % and : in the query as they are.
        raw = streamed | {"no_parameters": True}
        result = connection.exec_driver_sql(options.query, execution_options=raw)
        if not result.returns_rows:
            raise InputError("query: it returns no rows. Give a SELECT statement.")
    else:
        table = _reflected(connection, options.table)
        label = f"{options.table} in {label}"
        declared = {c.name: declared_type(c.type, connection.dialect.name) for c in table.columns}
        result = connection.execute(_all_rows(table), execution_options=streamed)
    with result:
        names = list(result.keys())
        check_distinct(label, names)
        spool = Spool(label, _blocks(result, names))
    types = [column_type(spool, name, declared.get(name), infer_types) for name in names]
    return SpooledSource(spool, pa.schema(zip(names, types, strict=True)))


def declared_tables(connection: sa.Connection) -> dict[str, RelatedTable]:
    """Each table of the default schema, with its primary key and the foreign keys to such keys."""
    inspector = sa.inspect(connection)
    names = inspector.get_table_names()
    keys = {name: inspector.get_pk_constraint(name)["constrained_columns"] for name in names}
    tables = {}
    for name, key in keys.items():
        parents = {}
        for link in inspector.get_foreign_keys(name):
            parent = link["referred_table"]
            own = dict(zip(link["referred_columns"], link["constrained_columns"], strict=False))
            if own and not link["referred_schema"] and set(own) == set(keys.get(parent, [])):
                parents[", ".join(own[column] for column in keys[parent])] = parent
        tables[name] = RelatedTable(key=key, parents=parents)
    return tables


def _engine(address: sa.URL, password: str | None) -> sa.Engine:
    label = str(address)
    if address.get_backend_name() == "sqlite":
        if not Path(address.database or "").is_file():  # SQLite would create an empty one.
            raise InputError(f"{label} does not exist. An absolute path takes four slashes.")
    elif password:
        address = address.set(password=password)
    try:
        return sa.create_engine(address, poolclass=sa.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        raise InputError(
            f"No driver is installed for {label} ({error}). For PostgreSQL, install "
            "prefect-synth[postgres]; for others, their SQLAlchemy driver."
        ) from None


def _begin_snapshot(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
    elif connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA query_only = ON")
        connection.exec_driver_sql("BEGIN")


def _reflected(connection: sa.Connection, name: str | None) -> sa.Table:
    inspector = sa.inspect(connection)
    known = inspector.get_table_names() + inspector.get_view_names()
    schema, _, rest = (name or "").partition(".")
    if name and inspector.has_table(name):
        return sa.Table(name, sa.MetaData(), autoload_with=connection, resolve_fks=False)
    if schema in inspector.get_schema_names() and inspector.has_table(rest, schema):
        return sa.Table(rest, sa.MetaData(schema), autoload_with=connection, resolve_fks=False)
    problem = f"has no table {name!r}" if name else "needs `table` or `query` in the spec"
    raise InputError(f"{connection.engine.url} {problem}; {suggestion(name or '', known)}")


def _all_rows(table: sa.Table) -> sa.Select:
    """In the key's order, so that the same rows have the same digest.

    The columns are asked for with no type: SQLite holds any value in any column, and SQLAlchemy
    would fail on the first that does not parse, and quote it.
    """
    columns = [sa.type_coerce(c, sa.types.NullType()).label(c.name) for c in table.columns]
    return sa.select(*columns).order_by(*table.primary_key.columns)


def _blocks(result: sa.CursorResult, names: list[str]) -> Iterator[pa.Table]:
    for rows in result.partitions(max(_BATCH_CELLS // len(names), 1)):
        yield pa.table(list(map(as_array, zip(*rows, strict=True))), names=names)


def _without_cells(error: sa.exc.DBAPIError) -> str:
    """A database quotes the value that it chokes on, so only faults of the statement are shown."""
    text = _first_line(error)
    of_the_statement = ("no such ", "near ", "file is not a database", "attempt to write")
    if isinstance(error, sa.exc.ProgrammingError) or text.startswith(of_the_statement):
        return text
    return f"{type(error.orig).__name__}. Run the statement in a SQL client to see the cause."


def _first_line(error: sa.exc.DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]
