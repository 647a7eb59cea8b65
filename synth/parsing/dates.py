"""Dates and times as text."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.epochs import TICKS_A_SECOND
from synth.parsing.patterns import (
    DAY,
    FIELD_OF,
    FIRST_YEAR,
    Moments,
    fields,
    parse,
    render,
    tokens,
)
from synth.parsing.texts import trimmed
from synth.storage.stored import Stored


class Dates(Stored):
    """Written in `patterns[0]`, and read in any of `patterns`.

    `zone` gives the offset to write. `months` are names to write in place of the English ones.
    """

    kind: Literal["dates"] = "dates"
    patterns: list[str]
    unit: Literal["us", "ns"] = "us"
    zone: str = "UTC"
    first_year: int = FIRST_YEAR
    months: list[str] | None = None

    @property
    def type(self) -> pa.DataType:
        held = set(fields(self.patterns[0]))
        if not held & set("HI"):
            return pa.date32()
        if not held & set("Yy"):
            return pa.time64(self.unit)
        return pa.timestamp(self.unit, self.zone if "z" in held else None)

    @property
    def is_digits(self) -> bool:
        """Whether a whole number can hold it."""
        return set(tokens(self.patterns[0])) <= {"%Y", "%y", "%m", "%d", "%H", "%M", "%S"}

    def describe(self) -> str:
        what = "times" if pa.types.is_time(self.type) else "dates"
        return f"{what} written as {self.patterns[0]}"

    def read(self, texts: pa.Array) -> pa.Array:
        """Null where the text is in none of the patterns."""
        texts, kind = trimmed(texts), self.type
        ticks, unread = np.zeros(len(texts), np.int64), np.ones(len(texts), bool)
        for pattern in self.patterns:
            left = np.flatnonzero(unread)
            found, moments = parse(pattern, texts.filter(unread), self.first_year)
            ticks[left[found]] = self._ticks(moments, has_offsets="z" in fields(pattern))
            # Nanoseconds since 1970 run out in 1677 and 2262.
            fits = np.abs(moments.seconds) < 9.2e9 if self.unit == "ns" else slice(None)
            unread[left[found[fits]]] = False
        storage = np.int32 if pa.types.is_date(kind) else np.int64
        return pa.array(ticks.astype(storage), mask=unread).view(kind)

    def write(self, values: pa.Array) -> pa.Array:
        return render(self.patterns[0], moments_of(values), self.months)

    def _ticks(self, moments: Moments, has_offsets: bool) -> np.ndarray:
        kind, seconds = self.type, moments.seconds
        if pa.types.is_date(kind):
            return seconds // DAY
        if zone := getattr(kind, "tz", None):
            seconds = seconds - moments.offsets if has_offsets else _in_utc(seconds, zone)
        rate = TICKS_A_SECOND[self.unit]
        return seconds * rate + moments.nanos // (10**9 // rate)


def moments_of(values: pa.Array) -> Moments:
    """Of dates, times or timestamps with no null."""
    zeros = np.zeros(len(values), np.int64)
    if pa.types.is_date(values.type):
        return Moments(values.view(pa.int32()).to_numpy().astype(np.int64) * DAY, zeros, zeros)
    rate = TICKS_A_SECOND[values.type.unit]
    seconds, ticks = np.divmod(values.view(pa.int64()).to_numpy(), rate)
    zone = getattr(values.type, "tz", None)
    offsets = offsets_in(zone, seconds) if zone else zeros
    return Moments(seconds + offsets, ticks * (10**9 // rate), offsets)


def offsets_in(zone: str, utc_seconds: np.ndarray) -> np.ndarray:
    local = pc.local_timestamp(pa.array(utc_seconds, pa.timestamp("s", zone)))
    return np.asarray(local.view(pa.int64()).to_numpy() - utc_seconds)


def _in_utc(seconds: np.ndarray, zone: str) -> np.ndarray:
    naive = pa.array(seconds, pa.timestamp("s"))
    zoned = pc.assume_timezone(naive, zone, ambiguous="earliest", nonexistent="latest")
    return np.asarray(zoned.view(pa.int64()).to_numpy())


def declared_dates(pattern: str) -> Dates:
    """Raises a ValueError that says what is wrong with the pattern."""
    for token in tokens(pattern):
        if token.startswith("%") and token != "%%" and token not in FIELD_OF:
            raise ValueError(f"{token} is not one of %Y %y %m %b %B %d %a %H %I %M %S %f %p %z")
    held = fields(pattern)
    has_date = bool(set(held) & set("Yy") and set(held) & set("mb"))
    is_clock = bool(set(held) & set("HI") and not set(held) & set("Yymbdaz"))
    if len(set(held)) < len(held) or not (has_date or is_clock):
        raise ValueError("a pattern needs a year and a month, or else an hour, and no field twice")
    if ("I" in held) != ("p" in held):
        raise ValueError("%I and %p go together")
    is_fine = any(f"%{digits}f" in pattern for digits in "789")
    return Dates(patterns=[pattern], unit="ns" if is_fine else "us")
