"""A SQLAlchemy dialect that reads a DuckDB file. The published ones do not work with DuckDB 2."""

import re
from typing import Any

import duckdb
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGIdentifierPreparer
from sqlalchemy.engine.default import DefaultDialect

from synth.sources.sql_statements import written_columns, written_index

_TYPES: dict[str, sa.types.TypeEngine] = {
    "BOOLEAN": sa.Boolean(),
    "U?(TINY|SMALL|BIG)INT|U?INTEGER": sa.Integer(),
    "FLOAT|DOUBLE": sa.Float(),
    "DATE": sa.Date(),
    "TIME": sa.Time(),
    "TIMESTAMP(_.?S)?": sa.DateTime(),
    "TIMESTAMP WITH TIME ZONE": sa.DateTime(timezone=True),
    "INTERVAL": sa.Interval(),
    r"VARCHAR|UUID|ENUM\(.*\)": sa.String(),
    "JSON": sa.JSON(),
    "BLOB": sa.LargeBinary(),
}


class DuckDBDialect(DefaultDialect):
    """The file is opened read-only, which keeps writers out, so all reads see one state."""

    name, driver, default_paramstyle = "duckdb", "file", "qmark"
    preparer = PGIdentifierPreparer
    supports_statement_cache = supports_native_boolean = True

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def create_connect_args(self, url: sa.URL) -> Any:
        return [url.database], {"read_only": True}

    def do_rollback(self, dbapi_connection: Any) -> None:
        """There is no transaction."""

    def _get_default_schema_name(self, connection: sa.Connection) -> str:
        return "main"

    def get_schema_names(self, connection: sa.Connection, **_: Any) -> list[str]:
        listed = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
        return sorted(connection.exec_driver_sql(listed).scalars())

    def get_table_names(self, connection: Any, schema: Any = None, **_: Any) -> list[str]:
        return [row.table_name for row in _listed(connection, "tables", schema)]

    def get_view_names(self, connection: Any, schema: Any = None, **_: Any) -> list[str]:
        return [row.view_name for row in _listed(connection, "views", schema) if not row.internal]

    def has_table(self, connection: Any, table_name: str, schema: Any = None, **_: Any) -> bool:
        return bool(_listed(connection, "columns", schema, table_name))

    def get_columns(self, connection: Any, table_name: str, schema: Any = None, **_: Any) -> Any:
        """`declared` has the fields of a `DeclaredColumn` that SQLAlchemy's types cannot hold."""
        tables = _listed(connection, "tables", schema, table_name)
        written = written_columns(tables[0].sql, "duckdb") if tables else {}
        return [
            {
                "name": row.column_name,
                "type": _type(row.data_type),
                "nullable": row.is_nullable,
                "default": row.column_default,
                "declared": _declared(row.data_type) | written.get(row.column_name, {}),
            }
            for row in _listed(connection, "columns", schema, table_name)
        ]

    def get_pk_constraint(
        self, connection: Any, table_name: str, schema: Any = None, **_: Any
    ) -> Any:
        keys = _constraints(connection, "PRIMARY KEY", schema, table_name)
        return {"constrained_columns": keys[0].constraint_column_names if keys else []}

    def get_foreign_keys(
        self, connection: Any, table_name: str, schema: Any = None, **_: Any
    ) -> Any:
        return [
            {
                "name": row.constraint_name,
                "constrained_columns": row.constraint_column_names,
                "referred_schema": schema,  # DuckDB has no links between schemas.
                "referred_table": row.referenced_table,
                "referred_columns": row.referenced_column_names,
                "options": {},
            }
            for row in _constraints(connection, "FOREIGN KEY", schema, table_name)
        ]

    def get_unique_constraints(
        self, connection: Any, table_name: str, schema: Any = None, **_: Any
    ) -> Any:
        rows = _constraints(connection, "UNIQUE", schema, table_name)
        return [
            {"name": r.constraint_name, "column_names": r.constraint_column_names} for r in rows
        ]

    def get_check_constraints(
        self, connection: Any, table_name: str, schema: Any = None, **_: Any
    ) -> Any:
        rows = _constraints(connection, "CHECK", schema, table_name)
        return [{"name": row.constraint_name, "sqltext": row.expression} for row in rows]

    def get_indexes(self, connection: Any, table_name: str, schema: Any = None, **_: Any) -> Any:
        names = [row.column_name for row in _listed(connection, "columns", schema, table_name)]
        rows = _listed(connection, "indexes", schema, table_name)
        return [written_index(row.index_name, row.sql, "duckdb", names) for row in rows]


def _listed(
    connection: sa.Connection, what: str, schema: str | None, table: str | None = None
) -> list[sa.Row]:
    """The rows of one of DuckDB's catalog functions, for a schema or one table of it."""
    where = "database_name = current_database() AND schema_name = :schema"
    where += " AND table_name = :table" * (table is not None)
    query = sa.text(f"SELECT * FROM duckdb_{what}() WHERE {where}")
    return list(connection.execute(query, {"schema": schema or "main", "table": table}))


def _constraints(
    connection: sa.Connection, kind: str, schema: str | None, table: str
) -> list[sa.Row]:
    rows = _listed(connection, "constraints", schema, table)
    return [row for row in rows if row.constraint_type == kind]


def _type(written: str) -> sa.types.TypeEngine:
    if written.endswith("[]") and not written.endswith("][]"):
        return sa.ARRAY(_type(written[:-2]))
    if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", written):
        return sa.Numeric(int(digits[1]), int(digits[2]))
    known = (kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, written))
    return next(known, sa.types.NullType())


def _declared(written: str) -> dict[str, Any]:
    labels = re.findall(r"'((?:[^']|'')*)'", written) if written.startswith("ENUM(") else []
    values = [label.replace("''", "'") for label in labels] or None
    return {"type": written, "base_type": written, "values": values}
