"""Arrow types for what a database driver returns."""

import datetime as dt
import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from synth.tables.spool import Spool

_SCALARS = (bool, int, float, Decimal, str, bytes, dt.date, dt.time, dt.timedelta)
_MOST_DIGITS = 38
# More decimals than this come from a division, not from an amount.
_MOST_DECIMALS = 9
# A subclass comes before its base.
_DECLARED: list[tuple[type | tuple[type, ...], pa.DataType]] = [
    (sa.Boolean, pa.bool_()),
    (sa.Integer, pa.int64()),
    (sa.Float, pa.float64()),
    (sa.Date, pa.date32()),
    (sa.Time, pa.time64("us")),
    ((sa.String, sa.Uuid, sa.JSON), pa.string()),
    (sa.LargeBinary, pa.binary()),
]


def as_array(cells: Sequence[Any]) -> pa.Array:
    """Cells of one plain type as that type, and anything else as text."""
    first = next((cell for cell in cells if cell is not None), 0)
    items = first if isinstance(first, list) else [first]
    if all(item is None or isinstance(item, _SCALARS) for item in items):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(cells)
    return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())


def declared_type(kind: sa.types.TypeEngine, dialect: str) -> pa.DataType | None:
    if isinstance(kind, sa.DateTime):
        return pa.timestamp("us", "UTC" if kind.timezone else None)
    if dialect == "postgresql" and isinstance(kind, sa.INTEGER | sa.SMALLINT):
        return pa.int32() if isinstance(kind, sa.INTEGER) else pa.int16()
    for family, arrow_type in _DECLARED:
        if isinstance(kind, family):
            return arrow_type
    if isinstance(kind, sa.Numeric):
        # SQLite accepts a precision, and stores floats.
        if dialect != "sqlite" and kind.precision and kind.precision <= _MOST_DIGITS:
            return pa.decimal128(kind.precision, kind.scale or 0)
        return pa.float64() if kind.scale else None
    return None


def column_type(spool: Spool, name: str, declared: pa.DataType | None, infer: bool) -> pa.DataType:
    """The declared type if every value fits it, or else the one that the values share."""
    if not infer:
        return declared or pa.string()
    found = _shared_type({schema.field(name).type for schema in spool.schemas})
    if declared is None or declared == found:
        return found
    # Arrow would read any number as microseconds, where a date column may hold seconds or days.
    if pa.types.is_temporal(declared) and (pa.types.is_integer(found) or found == pa.float64()):
        return found
    try:
        for block in spool.blocks([name]):
            block[name].cast(declared)
    except pa.ArrowException:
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
    is_exact = shared.scale <= _MOST_DECIMALS and shared.precision <= _MOST_DIGITS
    return pa.decimal128(_MOST_DIGITS, max(shared.scale, 0)) if is_exact else pa.float64()


def _text(cell: Any) -> str:
    return json.dumps(cell, default=str) if isinstance(cell, dict | list) else str(cell)
