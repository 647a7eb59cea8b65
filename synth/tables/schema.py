"""What of a source's schema is carried over: names, types, nullability and pandas' dtypes."""

import base64
import json
import re
from typing import Any

import pandas as pd
import pyarrow as pa

SYNTHETIC_MARK = {b"synthetic": b"true", b"generator": b"prefect-synth"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")

# pandas tells Arrow of its periods and intervals on first use. Until then, a file or a stored
# schema that has one would read as plain numbers.
pa.array(pd.array([], "period[D]"))


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """`schema` without pandas' unnamed index, and with no metadata but pandas' dtype hints.

    Other metadata can hold real values: `DataFrame.attrs`, the levels of a Polars enum, a query.
    A named index is data, and stays as an ordinary column.
    """
    fields = [f.remove_metadata() for f in schema if not _UNNAMED_INDEX.fullmatch(f.name)]
    names = {field.name for field in fields}
    hints = [hint for hint in dtype_hints(schema) if hint["name"] in names]
    return with_dtype_hints(pa.schema(fields), hints)


def dtype_hints(schema: pa.Schema) -> list[dict[str, Any]]:
    hints = (schema.pandas_metadata or {}).get("columns", [])
    return [hint | {"name": hint["field_name"]} for hint in hints if "field_name" in hint]


def with_dtype_hints(schema: pa.Schema, hints: list[dict[str, Any]]) -> pa.Schema:
    metadata = {key: value for key, value in (schema.metadata or {}).items() if key != b"pandas"}
    if hints:
        pandas = {"index_columns": [], "column_indexes": [], "columns": hints}
        metadata[b"pandas"] = json.dumps(pandas)
    return pa.schema(list(schema), metadata or None)


def synthetic_schema(schema: pa.Schema) -> pa.Schema:
    """The schema that synthetic rows are written with, which says that they are synthetic."""
    plain = plain_schema(schema)
    return plain.with_metadata((plain.metadata or {}) | SYNTHETIC_MARK)


def serialized(schema: pa.Schema) -> str:
    """Arrow's own serial form, as base 64."""
    return base64.b64encode(schema.serialize()).decode()


def deserialized(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def empty_table(schema: pa.Schema) -> pa.Table:
    """`Schema.empty_table` fails on a dictionary of extension values."""
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)
