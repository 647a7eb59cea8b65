"""Labels that name a range, such as the "(1204.5, 98211.07]" of `pd.qcut`."""

import re
from typing import NamedTuple, Self, TypeAlias

import pandas as pd

_MOMENT = r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+(?:\+\d\d:\d\d)?)?"
_NUMBER = r"-?inf|-?\d{1,3}(?:,\d{3})+\.\d+|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
_EDGE = f"{_MOMENT}|{_NUMBER}"
_LABEL = re.compile(
    rf"(\D*?)({_EDGE})(, |\.\.|\s*[-\u2013]\s*|\D{{0,4}} [^\W\d]+ \D{{0,4}}?)({_EDGE})(\D*)"
)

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
        found = _LABEL.fullmatch(label) if label and len(label) < 200 else None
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
