"""A table or a query of a SQL database, streamed in batches."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql, registry

from synth.errors import InputError, OutageError
from synth.parsing import arrow
from synth.sources.source import Source, check_names
from synth.sources.spool import Spool
from synth.sources.sql_postgres import Inheritance, read_infinite_dates
from synth.sources.sql_reflection import column_types, reflect
from synth.sources.sql_schema import DeclaredColumn
from synth.sources.sql_types import (
    as_array,
    as_declared,
    column_type,
    declared_type,
    without_domains,
)
from synth.spec.base import suggestion
from synth.spec.source import SourceOptions

PASSWORD_VARIABLE = "SYNTH_SOURCE_PASSWORD"
# A driver hands over a Python object for each cell, at about a hundred bytes.
_BATCH_CELLS = 200_000
# PostgreSQL's numbers for json, jsonb and their arrays, which its drivers parse.
_JSON_TYPES = {114, 3802, 199, 3807}

Batch = list[Sequence[Any]]
"""Some rows, as each column's cells."""

log = logging.getLogger(__name__)


@contextmanager
def connect(url: str, password: str | None = None) -> Iterator[sa.Connection]:
    """A connection that sees one snapshot. On the databases named below it cannot write."""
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


class SqlReader:
    """Reads the named tables, each row in one of them, or else a query."""

    def __init__(
        self, connection: sa.Connection, names: Sequence[str], *, infer_types: bool = True
    ) -> None:
        self.connection, self.schema = connection, reflect(connection, names)
        self._dialect, self._infer_types = connection.dialect.name, infer_types
        self._inheritance = Inheritance(connection)

    def rows(self, name: str) -> sa.FromClause:
        """A table, less the rows of other named tables that inherit from it."""
        declared = self.schema.tables[name]
        columns: list[Any] = [sa.column(column.name) for column in declared.columns]
        table = sa.table(declared.name, *columns, schema=declared.namespace)
        listed = [own.full_name for own in self.schema.tables.values()]
        if others := self._inheritance.left_to_others(declared.full_name, listed):
            own = sa.cast(sa.column("tableoid"), sa.BigInteger).not_in(others)
            return sa.select(table).where(own).subquery()
        return table

    def rows_of_query(self, query: str) -> sa.FromClause:
        """For a larger statement to read from."""
        text = sa.text(query.strip().rstrip(";").replace(":", r"\:") + "\n")
        first = sa.select(sa.text("*")).select_from(text.columns().subquery("asked")).limit(0)
        check_names(names := list(self.connection.execute(first).keys()), "The query")
        return text.columns(*map(sa.column, names)).subquery("asked")

    def table(
        self, name: str, rows: sa.FromClause | None = None, *, may_be_empty: bool = False
    ) -> Source:
        """Its `rows`, or all. They come in the key's order, so the same have the same digest."""
        declared, rows = self.schema.tables[name], self.rows(name) if rows is None else rows
        kinds = column_types(self.connection, declared)
        types = {column: declared_type(kind, self._dialect) for column, kind in kinds.items()}
        types |= dict.fromkeys(declared.json_columns, pa.json_())
        cells = (self._cells(rows.c[column], kind) for column, kind in kinds.items())
        select = sa.select(*cells).order_by(*(rows.c[column] for column in declared.key))
        result = self.connection.execute(select, execution_options={"stream_results": True})
        source = self._spooled(
            result, f"{name} in {self.connection.engine.url}", types, may_be_empty
        )
        marked = [self._with_infinity(column, rows, source) for column in declared.columns]
        own = {name: declared.model_copy(update={"columns": marked})}
        source.declared = self.schema.model_copy(update={"tables": own})
        return source

    def query(self, query: str | sa.Select) -> Source:
        # With no parameters, the driver leaves % and : in the query as they are.
        options = {"stream_results": True, "no_parameters": True}
        if isinstance(query, str):
            result = self.connection.exec_driver_sql(query, execution_options=options)
        else:
            result = self.connection.execute(query, execution_options={"stream_results": True})
        if not result.returns_rows:
            raise InputError("query: it returns no rows. Give a SELECT statement.")
        types = dict.fromkeys(_parsed_json(result, self._dialect), pa.json_())
        source = self._spooled(result, str(self.connection.engine.url), types, False)
        source.declared = self.schema
        return source

    def _cells(self, column: sa.ColumnElement, kind: sa.types.TypeEngine) -> sa.Label:
        """As the driver gives them: SQLite holds any value in any column, and SQLAlchemy would
        fail on the first that does not parse, and quote it. What Arrow has no type for is asked
        for as text, which the database can read again."""
        kind = without_domains(kind)
        is_array = isinstance(kind, sa.ARRAY)
        item = without_domains(kind.item_type) if isinstance(kind, sa.ARRAY) else kind
        is_text = declared_type(item, self._dialect) in (None, pa.string(), pa.json_())
        is_plain = isinstance(item, sa.Numeric | sa.CHAR)  # A cast would cut CHAR's spaces.
        if isinstance(item, postgresql.INET):  # A cast would add /32 to each address.
            items = sa.func.string_to_array(sa.func.array_to_string(column, ",", ""), ",", "")
            return (items if is_array else sa.func.abbrev(column)).label(column.name)
        if isinstance(item, mysql.BIT):  # The driver gives bytes, which would not be learned.
            return sa.cast(column, mysql.BIGINT(unsigned=True)).label(column.name)
        if self._dialect == "postgresql" and is_text and not is_plain:
            cast = sa.cast(column, sa.ARRAY(sa.Text) if is_array else sa.Text)
            return sa.type_coerce(cast, sa.types.NullType()).label(column.name)
        return column.label(column.name)

    def _spooled(
        self,
        result: sa.CursorResult,
        label: str,
        types: Mapping[str, pa.DataType | None],
        may_be_empty: bool,
    ) -> Spool:
        with result:
            names = list(result.keys())
            check_names(names, label)
            batches = _batches(result, self._dialect)
            if not self._infer_types:
                schema = pa.schema((name, _parsable(types.get(name))) for name in names)
                return Spool(label, _declared_blocks(batches, schema, label)).typed(schema)
            spool = Spool(label, (pa.table(list(map(as_array, one)), names) for one in batches))
        schema = pa.schema((name, column_type(spool, name, types.get(name))) for name in names)
        return spool.typed(schema, may_be_empty=may_be_empty)

    def _with_infinity(
        self, column: DeclaredColumn, rows: sa.FromClause, source: Source
    ) -> DeclaredColumn:
        is_dated = arrow.is_instant(source.schema.field(column.name).type)
        if self._dialect not in ("postgresql", "duckdb") or not is_dated or not self._infer_types:
            return column
        ends = (pc.min_max(block[column.name]) for block in source.blocks([column.name]))
        years = {pc.year(end).as_py() for pair in ends for end in pair.values()}
        infinite = sa.exists().where(sa.not_(sa.func.isfinite(rows.c[column.name])))
        has_any = bool(years & {1, 9999} and self.connection.scalar(sa.select(infinite)))
        return column.model_copy(update={"has_infinity": has_any})


def read_sql(connection: sa.Connection, options: SourceOptions, infer_types: bool = True) -> Source:
    if options.query:
        return SqlReader(connection, [], infer_types=infer_types).query(options.query)
    if not options.table:
        inspector = sa.inspect(connection)
        hint = suggestion("", inspector.get_table_names() + inspector.get_view_names())
        raise InputError(f"{connection.engine.url} needs `table` or `query` in the spec; {hint}")
    return SqlReader(connection, [options.table], infer_types=infer_types).table(options.table)


def _engine(address: sa.URL, password: str | None) -> sa.Engine:
    label = str(address)
    if address.get_backend_name() == "duckdb":
        registry.register("duckdb.file", "synth.sources.sql_duckdb", "DuckDBDialect")
        address = address.set(drivername="duckdb+file")
    if address.get_backend_name() in ("sqlite", "duckdb"):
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
        # A cursor is otherwise planned to start fast, and so walks an index through a whole table.
        connection.exec_driver_sql("SET LOCAL cursor_tuple_fraction = 1")
        if connection.dialect.driver == "psycopg":
            read_infinite_dates(connection)
    elif connection.dialect.name in ("mysql", "mariadb"):
        connection.execution_options(isolation_level="REPEATABLE READ")
        connection.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
    elif connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA query_only = ON")
        connection.exec_driver_sql("BEGIN")


def _parsable(kind: pa.DataType | None) -> pa.DataType:
    """Text, unless a cell's own text can be read as the declared type."""
    is_text = kind is None or pa.types.is_list(kind) or pa.types.is_duration(kind)
    return pa.string() if is_text else kind


def _parsed_json(result: sa.CursorResult, dialect: str) -> list[str]:
    described = result.cursor.description if dialect == "postgresql" else []
    return [one[0] for one in described if one[1] in _JSON_TYPES]


def _batches(result: sa.CursorResult, dialect: str) -> Iterator[Batch]:
    """JSON comes as its text, or its arrays would be taken for lists and its numbers for such."""
    parsed = _parsed_json(result, dialect)
    is_json = [name in parsed for name in result.keys()]  # noqa: SIM118 (it is no dict)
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
