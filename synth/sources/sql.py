"""A table or a query of a SQL database, streamed in batches."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from synth.errors import InputError, OutageError
from synth.sources.source import Source, check_names
from synth.sources.spool import Spool
from synth.sources.sql_types import as_array, as_declared, column_type, declared_type
from synth.spec.base import suggestion
from synth.spec.database import RelatedTable
from synth.spec.source import SourceOptions

PASSWORD_VARIABLE = "SYNTH_SOURCE_PASSWORD"
# A driver hands over a Python object for each cell, at about a hundred bytes.
_BATCH_CELLS = 200_000
# PostgreSQL's numbers for json, jsonb and their arrays, which its drivers parse.
_JSON_TYPES = {114, 3802, 199, 3807}
_PARTITIONS = """
    SELECT part.relname, whole.relname FROM pg_class part
    JOIN pg_class whole ON whole.oid = pg_partition_root(part.oid)
    WHERE part.relispartition AND pg_table_is_visible(part.oid) AND pg_table_is_visible(whole.oid)
"""

Batch = list[Sequence[Any]]
"""Some rows, as each column's cells."""

log = logging.getLogger(__name__)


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
        check_names(names, label)
        batches = _batches(result, connection.dialect.name)
        if not infer_types:
            schema = pa.schema((name, declared.get(name) or pa.string()) for name in names)
            return Spool(label, _declared_blocks(batches, schema, label)).typed(schema)
        spool = Spool(label, (pa.table(list(map(as_array, one)), names) for one in batches))
    types = [column_type(spool, name, declared.get(name)) for name in names]
    return spool.typed(pa.schema(zip(names, types, strict=True)))


def declared_tables(connection: sa.Connection) -> dict[str, RelatedTable]:
    """Each table of the default schema, with its primary key and the foreign keys to such keys.

    A partitioned table stands for its partitions, whose rows it holds.
    """
    inspector, wholes = sa.inspect(connection), _wholes_of_partitions(connection)
    names = [name for name in inspector.get_table_names() if name not in wholes]
    keys = {name: inspector.get_pk_constraint(name)["constrained_columns"] for name in names}
    tables = {}
    for name, key in keys.items():
        parents = {}
        for link in inspector.get_foreign_keys(name):
            parent = wholes.get(link["referred_table"], link["referred_table"])
            own = dict(zip(link["referred_columns"], link["constrained_columns"], strict=False))
            if own and not link["referred_schema"] and set(own) == set(keys.get(parent, [])):
                parents[", ".join(own[column] for column in keys[parent])] = parent
        tables[name] = RelatedTable(key=key, parents=parents)
    return tables


def _wholes_of_partitions(connection: sa.Connection) -> dict[str, str]:
    if connection.dialect.name != "postgresql":
        return {}
    return {row[0]: row[1] for row in connection.exec_driver_sql(_PARTITIONS)}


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


def _batches(result: sa.CursorResult, dialect: str) -> Iterator[Batch]:
    """JSON comes as its text, or its arrays would be taken for lists and its numbers for such."""
    is_json = [
        dialect == "postgresql" and one[1] in _JSON_TYPES for one in result.cursor.description
    ]
    for rows in result.partitions(max(_BATCH_CELLS // len(is_json), 1)):
        yield [
            [None if cell is None else json.dumps(cell) for cell in cells] if is_parsed else cells
            for cells, is_parsed in zip(zip(*rows, strict=True), is_json, strict=True)
        ]


def _declared_blocks(batches: Iterable[Batch], schema: pa.Schema, label: str) -> Iterator[pa.Table]:
    """A cell that does not fit its column is null, so that one person cannot stop a release."""
    misfits, rows = Counter[str](), 0
    for batch in batches:
        block = pa.table(list(map(as_declared, batch, schema.types)), schema=schema)
        rows += len(block)
        for field, cells in zip(schema, batch, strict=True):
            misfits[field.name] += block[field.name].null_count - cells.count(None)
            if 2 * misfits[field.name] > rows:
                raise InputError(
                    f"{label}: most cells of {field.name!r} are not of its declared type, "
                    f"{field.type}. Repair them, or give a `query`, whose columns are read as text."
                )
        yield block
    for name, count in (+misfits).items():
        log.warning("%s cells of %r are not of its declared type, and count as null.", count, name)


def _without_cells(error: sa.exc.DBAPIError) -> str:
    """A database quotes the value that it chokes on, so only faults of the statement are shown."""
    text = _first_line(error)
    of_the_statement = ("no such ", "near ", "file is not a database", "attempt to write")
    if isinstance(error, sa.exc.ProgrammingError) or text.startswith(of_the_statement):
        return text
    return f"{type(error.orig).__name__}. Run the statement in a SQL client to see the cause."


def _first_line(error: sa.exc.DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]
