"""Arrow types for what a database driver returns."""

import datetime as dt
import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql

from synth.sources.spelling import as_texts, spelt
from synth.sources.spool import Spool

_SCALARS = (bool, int, float, Decimal, str, bytes, dt.date, dt.time, dt.timedelta)
_MAX_DIGITS = 38
# More decimals than this come from a division, not from an amount.
_MAX_DECIMALS = 9
# A subclass comes before its base.
_DECLARED: list[tuple[type | tuple[type, ...], pa.DataType]] = [
    (sa.Boolean, pa.bool_()),
    (sa.Integer, pa.int64()),
    (sa.Float, pa.float64()),
    (sa.Date, pa.date32()),
    (sa.Time, pa.time64("us")),
    ((sa.Interval, postgresql.INTERVAL), pa.duration("us")),
    (sa.JSON, pa.json_()),
    ((sa.String, sa.Uuid), pa.string()),
    ((sa.LargeBinary, sa.BINARY, sa.VARBINARY), pa.binary()),
]
# A made-up key must fit its column. SQLite holds 64 bits, whatever the type is called.
_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 32, "INTEGER": 32}


def as_array(cells: Sequence[Any]) -> pa.Array:
    """Cells of one plain type as that type, and anything else as text."""
    first = next((cell for cell in cells if cell is not None), 0)
    items = first if isinstance(first, list) else [first]
    if isinstance(first, Decimal) and not all(c is None or _is_finite(c) for c in cells):
        return pa.array([None if cell is None else float(cell) for cell in cells])
    if all(item is None or isinstance(item, _SCALARS) for item in items):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(cells)
    return as_texts(cells)


def _is_finite(cell: Any) -> bool:
    """Arrow's decimals have no NaN and no infinity."""
    return not isinstance(cell, Decimal) or cell.is_finite()


def as_declared(cells: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Each cell as `kind`, whatever the others hold. One that does not fit it is null."""
    if kind == pa.binary():
        return pa.array([c if isinstance(c, bytes | None) else spelt(c) for c in cells], kind)
    texts = as_texts(cells)
    with suppress(pa.ArrowInvalid):
        return _parsed(texts, kind)
    distinct = pc.dictionary_encode(texts)
    fits = pa.array([_fits(text, kind) for text in distinct.dictionary], pa.bool_())
    return _parsed(pc.if_else(fits.take(distinct.indices), texts, None), kind)


def _fits(text: pa.Scalar, kind: pa.DataType) -> bool:
    try:
        _parsed(pa.repeat(text, 1), kind)
    except pa.ArrowInvalid:
        return False
    return True


def _parsed(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_time(kind):  # Arrow reads a time only after a date, and keeps no offset.
        dated = pc.replace_substring_regex(texts, r"^(\d+:[\d:.]+)([-+].*)?$", r"1970-01-01 \1")
        return dated.cast(pa.timestamp("us")).cast(kind)
    return texts.cast(kind)


def without_domains(kind: sa.types.TypeEngine) -> sa.types.TypeEngine:
    return without_domains(kind.data_type) if isinstance(kind, postgresql.DOMAIN) else kind


def declared_type(kind: sa.types.TypeEngine, dialect: str) -> pa.DataType | None:
    kind = without_domains(kind)
    if isinstance(kind, sa.ARRAY):
        item = declared_type(kind.item_type, dialect)
        return item and pa.list_(item)
    if isinstance(kind, sa.DateTime):
        return pa.timestamp("us", "UTC" if kind.timezone else None)
    if isinstance(kind, mysql.BIT):
        return pa.bool_() if (kind.length or 1) == 1 else pa.uint64()
    if dialect != "sqlite" and (bits := _BITS.get(type(kind).__name__)):
        return pa.type_for_alias(f"{'u' * getattr(kind, 'unsigned', False)}int{bits}")
    for family, arrow_type in _DECLARED:
        if isinstance(kind, family):
            return arrow_type
    if isinstance(kind, sa.Numeric):
        # SQLite accepts a precision, and stores floats.
        if dialect != "sqlite" and kind.precision and kind.precision <= _MAX_DIGITS:
            return pa.decimal128(kind.precision, kind.scale or 0)
        return pa.float64() if kind.scale else None
    return None


def column_type(spool: Spool, name: str, declared: pa.DataType | None) -> pa.DataType:
    """The declared type if every value fits it, or else the one that the values share."""
    found = _shared_type({schema.field(name).type for schema in spool.schemas})
    if declared is None or declared == found or not spool.rows:
        return declared or found
    # Arrow would read any number as microseconds, where a date column may hold seconds or days.
    if pa.types.is_temporal(declared) and (pa.types.is_integer(found) or found == pa.float64()):
        return found
    try:
        for block in spool.raw_blocks([name]):
            values = block[name].cast(declared)
            for text in values.to_pylist() if declared == pa.json_() else ():
                json.loads(text or "0")  # SQLite's JSON columns take any text.
    except (pa.ArrowException, ValueError):
        return found
    return declared


def _shared_type(types: set[pa.DataType]) -> pa.DataType:
    # The zone is the session's, not the data's.
    zoned = {kind for kind in types if pa.types.is_timestamp(kind) and kind.tz}
    types = (types - zoned) | ({pa.timestamp("us", "UTC")} if zoned else set())
    schemas = [pa.schema({"": kind}) for kind in types | {pa.null()}]
    try:
        shared = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
    if not pa.types.is_decimal(shared):
        return pa.string() if shared == pa.null() else shared
    # The precision that Arrow found is the length of the largest value, which is not to be told.
    is_exact = shared.scale <= _MAX_DECIMALS and shared.precision <= _MAX_DIGITS
    return pa.decimal128(_MAX_DIGITS, max(shared.scale, 0)) if is_exact else pa.float64()
