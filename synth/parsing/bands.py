"""Labels that name a range, such as the "(1204.5, 98211.07]" of `pd.qcut`."""

import re
from typing import NamedTuple, Self, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MOMENT = r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+(?:\+\d\d:\d\d)?)?"
_NUMBER = r"-?inf|-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
_EDGE = f"{_MOMENT}|{_NUMBER}"
_BETWEEN = r", |\.\.|\D{0,4}?\s*[-\u2013]\s*\D{0,4}?|\D{0,4} [^\W\d]+ \D{0,4}?"
_LABELS = [
    re.compile(rf"(.*?[(\[])({_EDGE})(, ?)({_EDGE})([)\]].*)"),
    re.compile(rf"(\D*?|.*: \D*?)({_EDGE})({_BETWEEN})({_EDGE})(\D*)"),
]
# An extreme with fewer digits is met by chance.
MIN_TELLING = 10_000

Edge: TypeAlias = float | pd.Timestamp


class Band(NamedTuple):
    """A label in five parts: its two edges as written, and the text around them."""

    start: str
    low: str
    middle: str
    high: str
    end: str

    @classmethod
    def of(cls, label: str | None) -> Self | None:
        matches = (one.fullmatch(label) for one in _LABELS if label and len(label) < 200)
        found = next(filter(None, matches), None)
        try:
            is_band = found and edge(found[2]) <= edge(found[4])
        except (ValueError, TypeError):  # An impossible date, or a date beside a number.
            return None
        return cls(*found.groups()) if found and is_band else None


def edge(text: str) -> Edge:
    return pd.Timestamp(text) if re.fullmatch(_MOMENT, text) else float(text.replace(",", ""))


def is_round(text: str) -> bool:
    """Whether a person may have chosen it, as with 65, 2500, 49999 or a midnight."""
    if isinstance(value := edge(text), pd.Timestamp):
        return bool(value == value.normalize())
    digits = re.sub(r"\D", "", f"{value:.12g}".partition("e")[0]).strip("0")
    is_just_under = digits.endswith("9") and not (text.endswith("999") and "." in text[-4:])
    return len(digits.rstrip("9") if is_just_under else digits) <= 3


def rare_extremes(table: pa.Table, min_rows: int) -> list[float]:
    """Each column's least and greatest number, if it is not round and few rows hold it."""
    return [
        end.as_py()
        for column in table.columns
        if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64())
        for end in pc.min_max(column).values()
        if end.is_valid and MIN_TELLING <= abs(end.as_py()) < 1e30 and not is_round(str(end))
        if pc.sum(pc.equal(column, end)).as_py() < min_rows
    ]
