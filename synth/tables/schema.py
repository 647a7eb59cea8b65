"""What of a source's schema is carried over: names, types, nullability and pandas' dtypes."""

import json
import re

import pyarrow as pa

SYNTHETIC_MARK = {b"synthetic": b"true", b"generator": b"prefect-synth"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """`schema` without pandas' unnamed index, and with no metadata but pandas' dtype hints.

    Other metadata can hold real values: `DataFrame.attrs`, the levels of a Polars enum, a query.
    A named index is data, and stays as an ordinary column.
    """
    fields = [f.remove_metadata() for f in schema if not _UNNAMED_INDEX.fullmatch(f.name)]
    names = {field.name for field in fields}
    hints = [
        hint | {"name": hint["field_name"]}
        for hint in (schema.pandas_metadata or {}).get("columns", [])
        if hint.get("field_name") in names
    ]
    if not hints:
        return pa.schema(fields)
    pandas = {"index_columns": [], "column_indexes": [], "columns": hints}
    return pa.schema(fields, {b"pandas": json.dumps(pandas)})


def synthetic_schema(schema: pa.Schema) -> pa.Schema:
    """The schema that synthetic rows are written with, which says that they are synthetic."""
    plain = plain_schema(schema)
    return plain.with_metadata((plain.metadata or {}) | SYNTHETIC_MARK)
