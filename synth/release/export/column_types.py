"""The SQL type for a column whose source has none in the target's dialect."""

from collections.abc import Mapping

import pyarrow as pa

from synth.release.export.cells import is_binary, plain
from synth.sources.sql_schema import DeclaredColumn

# A dialect's `types` add to these. It has arrays if it has "list", and "key text" if it needs one.
_STANDARD = {
    "bool": "BOOLEAN",
    "date": "DATE",
    "float32": "REAL",
    "float64": "DOUBLE PRECISION",
    "int16": "SMALLINT",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "text": "TEXT",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "uint64": "DECIMAL(20, 0)",
}
_MAX_VARCHAR = 1000
"""MySQL counts a VARCHAR's whole length against the size of a row."""


def column_type(
    kind: pa.DataType, declared: DeclaredColumn, types: Mapping[str, str], key_length: int | None
) -> str:
    """`key_length` is the most characters that an index has room for, if the column is in one."""
    types, written = {**_STANDARD, **types}, declared.base_type.lower()
    if isinstance(kind, pa.JsonType) or written in ("json", "jsonb"):
        return types["json"]
    if isinstance(kind, pa.UuidType) or written == "uuid":
        return types["uuid"]
    kind = plain(pa.array([], kind)).type
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    if pa.types.is_nested(kind):
        is_array = "list" in types and kind.num_fields == 1 and hasattr(kind, "value_type")
        if not is_array or pa.types.is_nested(kind.value_type):
            return types["json"]
        return types["list"].format(column_type(kind.value_type, declared, types, None))
    name, length = _name(kind), declared.length
    if key_length and (keyed := types.get(f"key {name}")):
        return keyed.format(length or key_length)
    if name == "text" and length and (length <= _MAX_VARCHAR or "key text" not in types):
        return f"VARCHAR({length})"
    return types[name]


def _name(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        bits = kind.bit_width * (2 if pa.types.is_unsigned_integer(kind) else 1)
        return "uint64" if bits > 64 else f"int{max(bits, 16)}"
    if pa.types.is_floating(kind):
        return f"float{kind.bit_width}"
    if pa.types.is_timestamp(kind):
        return "instant" if kind.tz else "timestamp"
    names = (name for name in ("bool", "date", "time", "duration") if str(kind).startswith(name))
    return next(names, "binary" if is_binary(kind) else "text")
