"""A value of the row, as its text repeats it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing import arrow
from synth.parsing.patterns import Moments, render
from synth.parsing.texts import by_distinct
from synth.storage.stored import Stored

MAX_LENGTH = 100
_MANY_NAMES = 100
_CASES: dict[str, Callable[[str], str]] = {
    "as it is": str,
    "lower": lambda text: text.lower().replace("_", " "),
    "title": lambda text: text.replace("_", " ").title(),
    "upper": str.upper,
}
_NAME_PARTS: dict[str, Callable[[str], str]] = {
    "first word": lambda text: text.partition(" ")[0] * (" " in text),
    "last word": lambda text: text.rpartition(" ")[2] * (" " in text),
}
_AMOUNTS = (".2f", ",.2f", "", ",", ".1f", ".0f", ",.0f", ".2f comma", ",.2f comma")
_DAYS: tuple[str, ...] = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y年%-m月%-d日",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%d-%m-%Y",
)
_DAYS += ("%d/%m/%Y", "%m/%d/%Y", "%-d/%-m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%-d.%-m.%Y")
_DAYS += ("%d/%m/%y", "%m/%d/%y", "%-m/%-d/%y", "%-m月%-d日")
_DAYS += tuple(
    written.replace("D", day).replace("M", month) + year
    for written, years in (("D M", (" %Y", "")), ("M D", (", %Y", " %Y", "")))
    for year in years
    for month in ("%B", "%b")
    for day in ("%-d", "%d", "%o")
)
_MOMENTS = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", *_DAYS, "%H:%M")


class Quote(Stored):
    """`style` is a case for text, a format for a number, and a pattern for a date."""

    column: str
    style: str

    def written(self, values: pa.Array) -> pa.Array:
        """Null where there is nothing to repeat."""
        texts = by_distinct(values, self._written).cast(pa.string())
        return pc.if_else(pc.is_in(texts, pa.array(["", "nan", "inf", "-inf"])), None, texts)

    def _written(self, values: pa.Array) -> pa.Array:
        if arrow.is_instant(values.type):
            return render(self.style, _moments(values))
        write = (_CASES | _NAME_PARTS)[self.style] if arrow.is_text(values.type) else self._amount
        return pa.array(map(write, map(_trimmed, values.to_pylist())), pa.string())

    def _amount(self, number: Any) -> str:
        style, _, comma = self.style.partition(" ")
        text = format(number, style)
        return text.translate(str.maketrans(".,", ",.")) if comma else text


def quotes_of(name: str, values: pa.Array) -> Iterator[Quote]:
    """Every way in which a text may repeat the column, the likeliest first."""
    kind = values.type
    styles: tuple[str, ...] = ()
    if arrow.is_text(kind):
        is_varied = len(values.unique()) > _MANY_NAMES  # One word of a category is just a word.
        styles = (*_CASES, *(_NAME_PARTS if is_varied else ()))
    elif arrow.is_instant(kind):
        styles = _MOMENTS if pa.types.is_timestamp(kind) else _DAYS
    elif arrow.is_number(kind):
        styles = ("", ",", ".2f") if pa.types.is_integer(kind) else _AMOUNTS
    return (Quote(column=name, style=style) for style in styles)


def _trimmed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return " ".join(value.split()) * (len(value) <= MAX_LENGTH)


def _moments(values: pa.Array) -> Moments:
    if getattr(values.type, "tz", None):
        values = pc.local_timestamp(values)
    seconds = values.cast(pa.timestamp("s"), safe=False).cast(pa.int64()).to_numpy()
    return Moments(seconds, np.zeros_like(seconds), np.zeros_like(seconds))
