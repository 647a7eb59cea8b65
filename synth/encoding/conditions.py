"""Conditions as people type them, such as `age>=40`, read against a model's columns."""

import math
import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa

from synth.columns.values import Allowed, State
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Columns
from synth.encoding.numbers import SECONDS_A_DAY, NumberFormat
from synth.encoding.scale import Scale
from synth.errors import InputError, UnknownColumnError
from synth.parsing.arrow import plain_type
from synth.parsing.words import OTHER
from synth.spec.base import suggestion

_OPERATOR = re.compile(r"\s*(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SPECIAL = {"nan": State.NAN, "inf": State.POSITIVE_INFINITY, "-inf": State.NEGATIVE_INFINITY}
_ORDERED = frozenset({State.POSITIVE_INFINITY, State.NEGATIVE_INFINITY, State.OTHER})
_EXAMPLES = {
    "number": "a number such as 1234.5",
    "date": "a date such as 2024-01-31",
    "timestamp": "a date or a time such as 2024-01-31T18:30",
    "time": "a time such as 18:30",
    "duration": "a duration such as 90s or 2h",
}


def parse_condition(text: str, columns: Columns) -> tuple[str, Allowed]:
    if not (parts := split_condition(text, columns.formats)):
        raise InputError(
            f"Condition {text!r} is not COLUMN=VALUE, or the like with < <= > >= or !=."
        )
    if (name := parts[0]) not in columns.formats:
        hint = suggestion(name, columns.formats)
        raise UnknownColumnError(f"Condition {text!r}: the model has no column {name!r}; {hint}")
    return name, condition(*parts, columns)


def split_condition(text: str, names: Collection[str]) -> tuple[str, str, str] | None:
    """A name, perhaps an unknown one, with its operator and value. Names and values may hold
    operators (`income=<=50K`), so the longest known name wins."""
    for name in sorted(names, key=len, reverse=True):
        for typed in (text, text.lstrip()):
            if typed.startswith(name) and (match := _OPERATOR.fullmatch(typed[len(name) :])):
                return name, match[1].replace("==", "="), match[2]
    match = _OPERATOR.search(text)
    return (text[: match.start()].strip(), match[1], match[2]) if match else None


def condition(name: str, operator: str, value: str, columns: Columns) -> Allowed:
    form, kind = columns.formats[name], columns.output_schema.field(name).type
    given = name + operator + value
    try:
        if not isinstance(form, CategoryFormat):
            value = columns.forms.plainly(name, _unquoted(value))
        is_level = isinstance(form, CategoryFormat) and value.strip() in form.levels
        # Where a category is spelt NULL, that spelling means it. Lower case always means null.
        if value.strip() == "null" or (value.strip().lower() == "null" and not is_level):
            return _on_state(operator, State.NULL)
        if name in columns.fakers:
            raise ValueError("that column's values are made up, so only null can be asked for")
        if isinstance(form, CategoryFormat):
            return _on_category(operator, value, form, kind)
        return _on_number(operator, _unquoted(value), form, plain_type(kind))
    except ValueError as error:
        raise InputError(f"Condition {given!r}: {error}.") from None


def _unquoted(value: str) -> str:
    value = value.strip()
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _on_state(operator: str, state: State) -> Allowed:
    if operator == "=":
        return Allowed.just(state)
    if operator != "!=":
        raise ValueError("that value compares only with = or !=")
    return Allowed(states=(_ORDERED | {State.NAN}) - {state})


def _on_category(operator: str, value: str, form: CategoryFormat, kind: pa.DataType) -> Allowed:
    is_ordered = pa.types.is_dictionary(kind) and kind.ordered
    if operator not in ("=", "!=") and not is_ordered:
        raise ValueError("the column's values have no order, so use = or !=")
    if form.has_other and _unquoted(value) == OTHER:
        return _on_state(operator, State.OTHER)
    is_flag = pa.types.is_boolean(plain_type(kind))
    spellings = [_FLAGS.get(_unquoted(value).lower())] if is_flag else [value, _unquoted(value)]
    levels: list[object] = list(form.levels)
    for spelling in spellings:
        if spelling in levels:
            return _compared(operator, levels.index(spelling), levels.index(spelling))
    raise ValueError("the column has no such value, or too few rows hold it for it to be kept")


def _on_number(operator: str, value: str, form: NumberFormat, kind: pa.DataType) -> Allowed:
    if pa.types.is_floating(kind) and value.lower() in _SPECIAL:
        return _on_state(operator, _SPECIAL[value.lower()])
    scale = Scale.of(kind, form)
    try:
        first, last = _ticks(value, scale)
    except (ValueError, ArithmeticError):
        raise ValueError(f"the value is not {_EXAMPLES[scale.measures]}") from None
    if pa.types.is_floating(kind) and form.decimals is None:
        return _compared_floats(operator, kind.to_pandas_dtype()(float(first)))
    return _compared(operator, math.ceil(first), math.floor(last))


def _ticks(value: str, scale: Scale) -> tuple[Fraction, Fraction]:
    """The first and last tick that the value means. Only a date on a timestamp means several."""
    if scale.is_instant and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        day = (date.fromisoformat(value) - date(1970, 1, 1)).days
        start, end = scale.from_local(np.array([day, day + 1]), np.zeros(2, int)).tolist()
        return Fraction(start), Fraction(end - 1 if scale.measures == "timestamp" else start)
    ticks = _amount(value, scale) / scale.unit
    return ticks, ticks


def _amount(value: str, scale: Scale) -> Fraction:
    """The value as a plain number; for times, in seconds."""
    if scale.measures == "number":
        return Fraction(value)
    if scale.measures == "duration":
        if not re.search(r"[a-z:]", value, re.IGNORECASE):
            raise ValueError("a duration needs a unit")
        return Fraction(pd.Timedelta(value).value, 10**9)
    if scale.measures == "time":
        moment = datetime.combine(date(1970, 1, 1), time.fromisoformat(value))
    else:
        moment = datetime.fromisoformat(value)
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    seconds = Fraction(since // timedelta(microseconds=1), 10**6)
    if moment.tzinfo or not scale.zone:
        return seconds
    days, clock = divmod(seconds, SECONDS_A_DAY)
    return (
        scale.from_local(np.array([days]), np.array([int(clock / scale.unit)])).tolist()[0]
        * scale.unit
    )


def _compared(operator: str, first: int, last: int) -> Allowed:
    if operator == "!=":
        if last > first:
            raise ValueError("a whole day cannot be left out; ask for < and > in two samples")
        return Allowed(excluded=frozenset([first] if first == last else []), states=_ORDERED)
    return _bounded(operator, {"<": first - 1, "<=": last, ">": last + 1, ">=": first}, first, last)


def _compared_floats(operator: str, number: np.floating) -> Allowed:
    value = float(number)
    if operator == "!=":
        return Allowed(excluded=frozenset([value]), states=_ORDERED)
    below, above = (float(np.nextafter(number, type(number)(end))) for end in (-np.inf, np.inf))
    return _bounded(operator, {"<": below, "<=": value, ">": above, ">=": value}, value, value)


def _bounded(operator: str, bounds: dict[str, float], first: float, last: float) -> Allowed:
    if operator == "=":
        return Allowed(first, last)
    if operator.startswith("<"):
        return Allowed(high=bounds[operator], states=frozenset({State.NEGATIVE_INFINITY}))
    return Allowed(low=bounds[operator], states=frozenset({State.POSITIVE_INFINITY}))
