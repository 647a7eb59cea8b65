"""strftime patterns, read and written a whole array at a time.

Reading forgives padding, letter case and the length of a fraction. Writing follows the pattern.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.texts import by_distinct, mask, matches
from synth.parsing.words import month_names, month_numbers, weekday_names

DAY = 86_400
FIRST_YEAR = 1940
"""Where the hundred years start that a year of two digits is taken from."""

# Each field, and the ways to write it. %o is 1st, %3f is three digits, %-f has no trailing zeros.
# %z is +0100, %:z is +01:00, %-z is +01, and %#z, %Z and %^Z write no offset as Z, UTC and GMT.
STYLES = {
    "Y": ["%Y"],
    "y": ["%y"],
    "m": ["%m", "%-m"],
    "b": ["%b", "%B"],
    "d": ["%d", "%-d", "%e", "%o"],
    "a": ["%a", "%A"],
    "H": ["%H", "%-H"],
    "I": ["%I", "%-I"],
    "M": ["%M", "%-M"],
    "S": ["%S", "%-S"],
    "f": ["%f", *(f"%{digits}f" for digits in range(1, 10)), "%-f"],
    "p": ["%p", "%P"],
    "z": ["%:z", "%z", "%-z", "%#z", "%Z", "%^Z"],
}
FIELD_OF = {style: field for field, styles in STYLES.items() for style in styles}
_READ_AS = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "b": r"\pL{3,10}",
    "d": r"\d\d?(?:st|nd|rd|th)?",
    "a": r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}",
    "f": r"\d{1,9}",
    "p": "[ap]m",
    "z": r"z|utc|gmt|[+-]\d\d(?::?\d\d)?",
}
_KERNELS = {"Y": pc.year, "y": pc.year, "m": pc.month, "b": pc.month, "d": pc.day}
_KERNELS |= {"a": pc.day_of_week, "M": pc.minute, "S": pc.second} | dict.fromkeys("HIp", pc.hour)


@dataclass(frozen=True)
class Moments:
    """`seconds` since 1970 on the wall clock, which is `offsets` seconds ahead of UTC."""

    seconds: np.ndarray
    nanos: np.ndarray
    offsets: np.ndarray


@lru_cache(256)
def tokens(pattern: str) -> tuple[str, ...]:
    """Directives, and the text between them."""
    return tuple(part for part in re.split(r"(%[-^#:\d]?.?)", pattern) if part)


def fields(pattern: str) -> list[str]:
    return [FIELD_OF[token] for token in tokens(pattern) if token in FIELD_OF]


def captured(pattern: str, texts: pa.Array) -> tuple[np.ndarray, dict[str, pa.Array]]:
    """Which texts have the pattern's shape, and the text of each field in those."""
    found = pc.extract_regex(texts, _regex(pattern))
    fits = found.is_valid()
    found = found.filter(fits) if found.null_count else found
    return mask(fits), {field: found.field(field) for field in fields(pattern)}


def parse(
    pattern: str, texts: pa.Array, first_year: int = FIRST_YEAR
) -> tuple[np.ndarray, Moments]:
    """The positions of the texts that are real moments in this pattern, and those moments."""
    if (moments := _parsed_by_arrow(pattern, texts)) is not None:
        return np.arange(len(texts)), moments
    fits, parts = captured(pattern, texts)
    zeros = np.zeros(int(fits.sum()), np.int64)
    got = {field: field_numbers(field, part) for field, part in parts.items() if field != "a"}
    year = (got["y"] - first_year) % 100 + first_year if "y" in got else got.get("Y", zeros + 1970)
    month, day = got.get("m", got.get("b", zeros + 1)), got.get("d", zeros + 1)
    hour = got["I"] % 12 + 12 * got.get("p", zeros) if "I" in got else got.get("H", zeros)
    minute, second = got.get("M", zeros), got.get("S", zeros)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    is_real = (year >= 1) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    is_real &= (hour < 24) & (got.get("I", zeros) <= 12) & (minute < 60) & (second < 60)
    is_real &= np.abs(got.get("z", zeros)) <= 14 * 3600
    seconds = days.astype(np.int64) * DAY + hour * 3600 + minute * 60 + second
    columns = (seconds, got.get("f", zeros), got.get("z", zeros))
    return np.flatnonzero(fits)[is_real], Moments(*(column[is_real] for column in columns))


def render(pattern: str, moments: Moments, months: list[str] | None = None) -> pa.Array:
    """`months` are twelve names to use in place of the English ones."""
    parts = [
        _rendered(token, moments, months) if token in FIELD_OF else token.replace("%%", "%")
        for token in tokens(pattern)
    ]
    return pc.binary_join_element_wise(*parts, "")


def _parsed_by_arrow(pattern: str, texts: pa.Array) -> Moments | None:
    """Several times faster, if every text is a plain ISO timestamp."""
    if not (iso := re.fullmatch(r"%Y-%m-%d([T ])%H:%M:%S", pattern)):
        return None
    if not matches(texts, rf"^[12]\d{{3}}-\d\d-\d\d{iso[1]}\d\d:\d\d:[0-5]\d$").all():
        return None
    try:
        seconds = texts.cast(pa.timestamp("s")).view(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return Moments(seconds, np.zeros_like(seconds), np.zeros_like(seconds))


@lru_cache(256)
def _regex(pattern: str) -> str:
    parts, all_tokens = [], tokens(pattern)
    is_digits = [False, *(FIELD_OF.get(token, "-") in "YymdHIMS" for token in all_tokens), False]
    for at, token in enumerate(all_tokens):
        if field := FIELD_OF.get(token):
            # With no mark between two numbers, only their widths tell them apart.
            is_packed = field in "mdHIMS" and (is_digits[at] or is_digits[at + 2])
            inner = r"\d\d" if is_packed else _READ_AS.get(field, r"\d\d?")
            parts.append(f"(?P<{field}>{inner})")
        else:
            escaped = re.escape(token.replace("%%", "%"))
            parts.append(re.sub(r"(\\ |\u202f)+", r"[ \\x{202f}]+", escaped))
    return "(?i)^" + "".join(parts) + "$"


def field_numbers(field: str, texts: pa.Array) -> np.ndarray:
    if field in "bpz":
        words = pc.dictionary_encode(texts)
        known = [_meaning(field, word.lower()) for word in words.dictionary.to_pylist()]
        return np.array(known, np.int64)[words.indices.to_numpy()]
    if field == "f":
        texts = pc.ascii_rpad(texts, 9, "0")
    if field == "d":
        texts = pc.ascii_rtrim(texts, "stndrhSTNDRH")
    return np.asarray(texts.cast(pa.int64()).to_numpy())


def _meaning(field: str, word: str) -> int:
    if field == "b":
        return month_numbers().get(word, 0)
    if field == "p":
        return int(word == "pm")
    if word[0] not in "+-":
        return 0
    minutes = int(word[1:3]) * 60 + int(word[3:].lstrip(":") or 0)
    return minutes * (-60 if word[0] == "-" else 60)


def _rendered(token: str, moments: Moments, months: list[str] | None) -> pa.Array:
    field = FIELD_OF[token]
    if field == "f":
        digits = pc.ascii_lpad(pa.array(moments.nanos).cast(pa.string()), 9, "0")
        if token == "%-f":
            return pc.ascii_rpad(pc.ascii_rtrim(digits, "0"), 1, "0")
        return pc.utf8_slice_codeunits(digits, 0, int(token[1:-1] or 6))
    clock = pa.array(moments.seconds, pa.timestamp("s"))
    numbers = pa.array(moments.offsets) if field == "z" else _KERNELS[field](clock)
    return by_distinct(
        numbers, lambda own: pa.array([_spelt(token, n, months) for n in own.tolist()], pa.string())
    )


def _spelt(token: str, number: int, months: list[str] | None) -> str:
    match FIELD_OF[token], token:
        case "b", _:
            return (months or month_names(token == "%B"))[number - 1]
        case "a", _:
            return weekday_names(token == "%A")[number]
        case "p", _:
            return (("AM", "PM") if token == "%p" else ("am", "pm"))[number // 12]
        case "z", _:
            return spelt_offset(number, token)
        case "Y", _:
            return f"{number:04}"
        case _, "%e":
            return f"{number:2}"
        case _, "%o":
            ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10 if number // 10 != 1 else 0, "th")
            return f"{number}{ending}"
        case "I", _:
            number = (number - 1) % 12 + 1
    return str(number) if "-" in token else f"{number % 100:02}"


def spelt_offset(seconds: int, token: str = "%:z") -> str:
    if not seconds and (word := {"%#z": "Z", "%Z": "UTC", "%^Z": "GMT"}.get(token)):
        return word
    hours, minutes = divmod(abs(seconds) // 60, 60)
    rest = "" if token == "%-z" and not minutes else f"{'' if token == '%z' else ':'}{minutes:02}"
    return f"{'-' if seconds < 0 else '+'}{hours:02}{rest}"
