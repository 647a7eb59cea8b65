"""Python objects as text. A cell's spelling follows from that cell alone."""

import datetime as dt
import json
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import pyarrow as pa


def spelt(cell: Any) -> str:
    """As Arrow would write it, where that does not depend on the column's other cells."""
    match cell:
        case str():
            return cell
        case bool():
            return str(cell).lower()
        case float():
            return str(cell).removesuffix(".0")
        case Decimal():
            return f"{cell:f}"
        case dt.datetime():
            return cell.isoformat(" ", "microseconds")
        case bytes() | memoryview():
            return bytes(cell).decode(errors="backslashreplace")
        case dict() | list():
            return json.dumps(cell, default=str)
    return str(cell)


def as_texts(cells: Iterable[Any]) -> pa.Array:
    return pa.array([None if cell is None else spelt(cell) for cell in cells], pa.string())
