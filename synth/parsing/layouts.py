"""The pattern that one text seems to be in, and the patterns that read a whole column."""

import re

import numpy as np
import pyarrow as pa

from synth.parsing.patterns import fields, parse
from synth.parsing.texts import MAX_CHARACTERS, spread
from synth.parsing.words import ZONE_NAMES, month_numbers

ORDERS = ("dmy", "mdy", "ymd")
"""Of three numbers that do not tell it themselves, as in 01/02/03."""

MAX_PATTERNS = 6
_MAX_TRIED = 12

_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?:(?P<minute>[:.])\d\d(?:(?P<second>[:.])\d\d(?:(?P<point>[.,])\d{1,9})?)?)?"
    r"(?P<noon>[ \u202f]?[AaPp][Mm])?"
    r"(?:(?P<gap> ?)(?:(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)|"
    rf"(?P<name>{'|'.join(ZONE_NAMES)})))?"
)
_WEEKDAY = re.compile(r"(?i)(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}(,? )")
_PACKED = {
    r"\d{8}T\d{6}": "%Y%m%dT%H%M%S",
    r"\d{8}T\d{6}Z": "%Y%m%dT%H%M%S%z",
    r"\d\d[A-Za-z]{3}\d{4}": "%d%b%Y",
}
_SUFFIXED = {
    r"\d{4}年\d\d?月\d\d?日": "%Y年%m月%d日",
    r"\d{4}年\d\d?月": "%Y年%m月",
    r"\d{4}년 \d\d?월 \d\d?일": "%Y년 %m월 %d일",
}
_MARKS = r"(\.?[ /-]|\.|, | de |) *"
# The parts of a date, as N for four digits, n for one or two and w for a month's name.
_NAMED_DATES = {"nwN": "dbY", "wnN": "bdY", "Nwn": "Ybd", "nwn": "dby", "wnn": "bdy", "wN": "bY"}


def guess_pattern(text: str, order: str) -> str | None:
    """Its literal text comes from fixed lists, never from the cell."""
    if len(text) > MAX_CHARACTERS:
        return None
    if packed := _listed(_PACKED, text):
        return packed
    # With no date before it, 12.30 is an amount and 12.10.21 a date.
    if (clock := _clock_pattern(text)) and not clock.startswith("%H."):
        return None if "%z" in clock else clock
    start = ""
    if weekday := _WEEKDAY.match(text):
        start, text = f"%a{weekday[1]}", text[weekday.end() :]
    if unix := re.fullmatch(r"[A-Za-z]{3} +\d\d? (\d\d:.*) \d{4}", text):
        clock = _clock_pattern(unix[1])
        return clock and f"{start}%b %d {clock} %Y"
    for gap in re.finditer(r"(?<=[\d日일])(,? at |,? |[-_T:])(?=\d)", text):
        date = _date_pattern(text[: gap.start()], order)
        if date and "%d" in date and (clock := _clock_pattern(text[gap.end() :])):
            return start + date + gap[0] + clock
    date = _date_pattern(text, order)
    return date and start + date


def _listed(patterns: dict[str, str], text: str) -> str | None:
    return next((one for shape, one in patterns.items() if re.fullmatch(shape, text)), None)


def _clock_pattern(text: str) -> str | None:
    found = _CLOCK.fullmatch(text)
    if not found or not (found["minute"] or found["noon"]):
        return None
    parts = {
        "minute": f"{found['minute']}%M",
        "second": f"{found['second']}%S",
        "point": f"{found['point']}%f",
        "noon": f"{(found['noon'] or '')[:-2]}%p",
        "offset": f"{found['gap']}%z",
        "name": f"{found['gap']}{found['name']}",
    }
    return ("%I" if found["noon"] else "%H") + "".join(parts[key] for key in parts if found[key])


def _date_pattern(text: str, order: str) -> str | None:
    part = r"(\d{4}|\d\d?(?:st|nd|rd|th)?|[^\W\d_]{3,10})"
    found = re.fullmatch(rf"{part}{_MARKS}{part}(?:{_MARKS}{part})??", text)
    if not found:
        return _listed(_SUFFIXED, text)
    pieces = [piece for piece in found.groups() if piece is not None]
    parts, marks = pieces[::2], pieces[1::2]
    shape = "".join("w" if p.isalpha() else "N" if p.isdigit() and p[2:] else "n" for p in parts)
    if "w" not in shape:
        letters = _numbered_date(shape, parts, marks, order)
    elif parts[shape.index("w")].lower() in month_numbers():
        letters = _NAMED_DATES.get(shape)
    else:
        return None
    return letters and "".join(
        f"%{one}{mark}" for one, mark in zip(letters, [*marks, ""], strict=True)
    )


def _numbered_date(shape: str, parts: list[str], marks: list[str], order: str) -> str | None:
    if len(set(marks)) > 1 or marks[0] not in ("/", "-", ".", ". "):
        return None
    is_dotted = "." in marks[0]
    if shape in ("Nn", "nN"):  # With a dot, it is an amount.
        is_year = parts[shape.index("N")][:2] in ("19", "20")
        return {"Nn": "Ym", "nN": "mY"}[shape] if is_year and not is_dotted else None
    if shape == "nnn":  # 1.2.10 is a version.
        return None if is_dotted and min(map(len, parts)) < 2 else order
    if shape == "nnN":
        return {"dmy": "dmY", "mdy": "mdY"}.get(order)
    return "Ymd" if shape == "Nnn" else None


def extended_patterns(known: list[str], texts: pa.Array, order: str) -> tuple[list[str], int]:
    """`known` and the further patterns that `texts` need, and how many texts none of them reads."""
    patterns, waiting = list(known), iter(known)
    while len(texts):
        if not (pattern := next(waiting, None) or _next_pattern(patterns, texts, order)):
            break
        if pattern not in patterns:
            patterns.append(pattern)
        texts = texts.take(np.delete(np.arange(len(texts)), parse(pattern, texts)[0]))
    return patterns, len(texts)


def _next_pattern(patterns: list[str], texts: pa.Array, order: str) -> str | None:
    if len(patterns) == MAX_PATTERNS:
        return None
    tried = spread(texts, _MAX_TRIED)
    guesses = [guess_pattern(text, order) for text in tried.to_pylist()]
    for pattern in sorted(dict.fromkeys(filter(None, guesses)), key=guesses.count)[::-1]:
        is_alike = all(_precision(pattern) == _precision(one) for one in patterns)
        if is_alike and len(parse(pattern, tried)[0]):
            return pattern
    return None


def _precision(pattern: str) -> str:
    held = fields(pattern)
    return "day" if "d" in held else "month" if set(held) & set("Yy") else "clock"


def is_year_first(first: set[int], last: set[int]) -> bool:
    """Whether 21-03-15 starts with its year, given all the first and the last numbers.

    Both readings are often valid. The day is the number that takes nearly all of 1 to 31.
    """
    return len(last) >= 20 and max(last) >= 28 and 2 * len(first) < len(last)
