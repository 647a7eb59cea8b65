"""Arrow values in the forms that databases read."""

import datetime as dt
import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_MICROSECOND = dt.timedelta(microseconds=1)


def plain(cells: pa.Array) -> pa.Array:
    """Without dictionaries and extension types, and with times in microseconds and in UTC."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return plain(cells.dictionary_decode())
    if isinstance(kind, pa.UuidType):
        return spelt(cells, str)
    if isinstance(kind, pa.BaseExtensionType):
        return plain(cells.storage)
    if pa.types.is_timestamp(kind):
        return cells.cast(pa.timestamp("us", kind.tz and "UTC"), safe=False)
    if pa.types.is_time(kind) or pa.types.is_duration(kind):
        return cells.cast((pa.time64 if pa.types.is_time(kind) else pa.duration)("us"), safe=False)
    if pa.types.is_null(kind) or pa.types.is_string_view(kind):
        return cells.cast(pa.string())
    return cells.cast(pa.float32()) if pa.types.is_float16(kind) else cells


def without_zone(cells: pa.Array) -> pa.Array:
    """Every session is in UTC, and Arrow writes a time with no zone ten times as fast."""
    return cells.cast(pa.timestamp("us")) if pa.types.is_timestamp(cells.type) else cells


def is_binary(kind: pa.DataType) -> bool:
    return "binary" in str(kind) and not pa.types.is_nested(kind)


def spelt(cells: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    values = cells.to_pylist(maps_as_pydicts="lossy")
    return pa.array([None if one is None else spell(one) for one in values], pa.large_string())


def with_infinities(cells: pa.Array) -> pa.Array:
    """Dates or timestamps as text. A source gives its infinite ones as the ends of the calendar."""
    text = pc.replace_substring_regex(cells.cast(pa.string()), "^0001-01-01.*", "-infinity")
    return pc.replace_substring_regex(text, r"^9999-12-31( 23:59:59\.999999.*)?$", "infinity")


def basic(cells: pa.Array, target: str) -> pa.Array:
    """Numbers, text and bytes alone, for a database with no other types."""
    kind = cells.type
    if pa.types.is_nested(kind):
        return spelt(cells, as_json)
    if pa.types.is_boolean(kind):
        return cells.cast(pa.int8())
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_duration(kind):
        return spelt(cells, _clock if target.startswith("time") else _seconds)
    if pa.types.is_temporal(kind):
        return pc.replace_substring(without_zone(cells).cast(pa.string()), ".000000", "")
    return cells.cast(pa.string()) if pa.types.is_decimal(kind) else cells


def as_json(value: Any) -> str:
    """Unlike `json.dumps`, it writes a decimal as a number with all its digits."""
    if isinstance(value, dict):
        pairs = (f"{as_json(_text(key))}: {as_json(own)}" for key, own in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    if isinstance(value, Decimal):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=_text)


def as_postgres(value: Any) -> str:
    """PostgreSQL's text for an array, an interval or bytes."""
    if isinstance(value, list):
        return "{" + ",".join(map(_element, value)) + "}"
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, dt.timedelta):
        sign, size = "-" if value < dt.timedelta() else "", abs(value)
        return f"{sign}{size.days} days {sign}{_clock(size - dt.timedelta(size.days))}"
    return as_json(value) if isinstance(value, dict) else str(value)


def _element(value: Any) -> str:
    if value is None or isinstance(value, list):
        return "NULL" if value is None else as_postgres(value)
    return '"' + as_postgres(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _text(value: Any) -> str:
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return _seconds(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _seconds(value: dt.timedelta) -> str:
    return f"{Decimal(value // _MICROSECOND).scaleb(-6):f}"


def _clock(value: dt.timedelta) -> str:
    seconds, fraction = divmod(abs(value) // _MICROSECOND, 1_000_000)
    sign = "-" if value < dt.timedelta() else ""
    return f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:06}"
