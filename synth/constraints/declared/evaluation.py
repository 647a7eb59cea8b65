"""SQL expressions of an Arrow table's rows, worked out by DuckDB."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pyarrow as pa

from synth.errors import InputError


class ExpressionError(InputError):
    """DuckDB does not know a function, or cannot apply it to these types."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def evaluated(table: pa.Table, expressions: Sequence[str]) -> list[pa.ChunkedArray]:
    """A row in which an expression fails, as by a division by zero, gives null."""
    import duckdb  # Slow to import, and only SQL sources need it.

    if not expressions:
        return []
    chosen = (
        duckdb.SQLExpression(f"TRY({own})").alias(f"_{at}") for at, own in enumerate(expressions)
    )
    try:
        with _database().cursor() as cursor:
            return list(cursor.from_arrow(table).select(*chosen).to_arrow_table().columns)
    except duckdb.Error:  # Its message would quote the expression.
        raise ExpressionError("A constraint of the schema does not suit its columns.") from None


@cache
def _database() -> Any:
    import duckdb

    closed = {"enable_external_access": False, "autoinstall_known_extensions": False}
    database = duckdb.connect(config={"threads": 1, **closed})
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database
