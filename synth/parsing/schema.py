"""What of a source's schema is carried over: names, types, nullability and pandas' dtypes."""

import base64
import json
import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa

SYNTHETIC_MARK = {b"synthetic": b"true", b"generator": b"prefect-synth"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_LISTS = {
    pa.ListType: pa.list_,
    pa.LargeListType: pa.large_list,
    pa.ListViewType: pa.list_view,
    pa.LargeListViewType: pa.large_list_view,
}

# pandas tells Arrow of its periods and intervals on first use. Until then, a file or a stored
# schema that has one would read as plain numbers.
pa.array(pd.array([], "period[D]"))


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """`schema` without pandas' unnamed index, and with no metadata but pandas' dtype hints.

    Other metadata can hold real values: `DataFrame.attrs`, the levels of a Polars enum, a query.
    A named index is data, and stays as an ordinary column.
    """
    fields = [bare_field(f) for f in schema if not _UNNAMED_INDEX.fullmatch(f.name)]
    names = {field.name for field in fields}
    hints = [hint for hint in dtype_hints(schema) if hint["name"] in names]
    return with_dtype_hints(pa.schema(fields), hints)


def public_schema(schema: pa.Schema) -> pa.Schema:
    """`plain_schema`, without what tells how many levels a dictionary has, which one person can
    change: pandas notes their number, and it and Polars pick the narrowest index for them."""

    def widened(kind: pa.DictionaryType) -> pa.DictionaryType:
        return pa.dictionary(pa.int32(), kind.value_type, kind.ordered)

    schema = plain_schema(schema)
    hints = [
        hint
        | {"numpy_type": "int32", "metadata": {"ordered": hint["metadata"].get("ordered", False)}}
        if "num_categories" in (hint.get("metadata") or {})
        else hint
        for hint in dtype_hints(schema)
    ]
    return with_dtype_hints(pa.schema(bare_field(field, widened) for field in schema), hints)


def with_plain_levels(table: pa.Table) -> pa.Table:
    """Polars holds a dictionary's levels as string views, which Arrow cannot look up."""

    def plain(kind: pa.DictionaryType) -> pa.DictionaryType:
        values = pa.large_string() if kind.value_type == pa.string_view() else kind.value_type
        return pa.dictionary(kind.index_type, values, kind.ordered)

    schema = pa.schema([bare_field(field, plain) for field in table.schema], table.schema.metadata)
    return table if schema == table.schema else table.cast(schema)


def bare_field(
    field: pa.Field, recoded: Callable[[pa.DictionaryType], pa.DataType] = lambda kind: kind
) -> pa.Field:
    """With no metadata at any depth, and with each dictionary's type `recoded`."""
    kind = field.type
    inner = [bare_field(kind.field(at), recoded) for at in range(kind.num_fields)]
    if pa.types.is_dictionary(kind):
        values = bare_field(pa.field("", kind.value_type), recoded).type
        kind = recoded(pa.dictionary(kind.index_type, values, kind.ordered))
    elif pa.types.is_struct(kind):
        kind = pa.struct(inner)
    elif pa.types.is_map(kind):
        kind = pa.map_(*inner[0].type, kind.keys_sorted)
    elif pa.types.is_fixed_size_list(kind):
        kind = pa.list_(inner[0], kind.list_size)
    elif type(kind) in _LISTS:
        kind = _LISTS[type(kind)](inner[0])
    return pa.field(field.name, kind, field.nullable)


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
