"""Instants on the calendar: columns that are a part of one, and instants learned in parts."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.storage.stored import Numbers
from synth.transform.histogram import Histogram
from synth.transform.relations.base import Formula, Rewrite, column_of, part_of, shown
from synth.transform.relations.scale import Scale

# Enough for nearly every row of a week in which one day is possible.
DAY_TRIES = 32


def _count(days: np.ndarray, unit: str) -> np.ndarray:
    """Whole years ("Y") or months ("M") since 1970."""
    return days.astype("M8[D]").astype(f"M8[{unit}]").astype(np.int64)


def _first_day(count: np.ndarray, unit: str) -> np.ndarray:
    return count.astype(f"M8[{unit}]").astype("M8[D]").astype(np.int64)


def _weekday(days: np.ndarray) -> np.ndarray:
    return (days + 3) % 7


def by_week(days: np.ndarray) -> list[np.ndarray]:
    """ISO year, week and weekday, with Monday as 0."""
    thursday = days - _weekday(days) + 3
    year = _count(thursday, "Y")
    return [year + 1970, (thursday - _first_day(year, "Y")) // 7 + 1, _weekday(days)]


def by_month(days: np.ndarray) -> list[np.ndarray]:
    months = _count(days, "M")
    return [months // 12 + 1970, months % 12 + 1, days - _first_day(months, "M") + 1]


# Each takes days since 1970 and seconds since midnight.
PARTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "date": lambda days, _: days,
    "year": lambda days, _: by_month(days)[0],
    "quarter": lambda days, _: (by_month(days)[1] + 2) // 3,
    "month": lambda days, _: by_month(days)[1],
    "ISO week": lambda days, _: by_week(days)[1],
    "day of the year": lambda days, _: days - _first_day(_count(days, "Y"), "Y") + 1,
    "day of the month": lambda days, _: by_month(days)[2],
    "weekday": lambda days, _: _weekday(days),
    "hour": lambda _, seconds: seconds // 3600,
    "minute": lambda _, seconds: seconds // 60 % 60,
    "second": lambda _, seconds: seconds % 60,
}


def calendar_part(part: str, instants: Values, scale: Scale) -> np.ndarray:
    days, clock = scale.to_local(instants.numbers)
    return PARTS[part](days, clock // scale.unit.denominator)


class CalendarPart(Formula):
    """A part of an instant times `factor`; with `keys`, what that part looks up, such as a name."""

    kind: Literal["calendar part"] = "calendar part"
    part: str
    scale: Scale
    factor: int = 1
    keys: Numbers | None = None
    outputs: Numbers | None = None

    def compute(self, frame: Frame) -> Values:
        numbers = calendar_part(self.part, frame[self.sources[0]], self.scale)
        if self.keys is None or self.outputs is None:
            return self._from_sources(numbers * self.factor, frame)
        at = np.searchsorted(self.keys, numbers).clip(max=len(self.keys) - 1)
        computed = self._from_sources(self.outputs[at], frame)
        return computed.marked(computed.present & (self.keys[at] != numbers), State.UNKNOWN)

    def words(self) -> str:
        verb = "is" if self.keys is None else "follows from"
        zone = f" in {self.scale.zone}" if self.scale.zone else ""
        return f"{shown(self.column)} {verb} the {self.part} of {shown(self.sources[0])}{zone}"


class TimeSplit(Rewrite):
    """An instant learned in parts, of which the first also tells null and each sentinel."""

    scale: Scale
    sentinels: Numbers

    @property
    def head(self) -> str:
        return next(key for key in self.inputs if column_of(key) == self.column)

    @property
    def _sentinel_states(self) -> np.ndarray:
        return State.SENTINEL + np.arange(len(self.sentinels))

    def _as_parts(self, keys: list[str], parts: list[np.ndarray], own: Values) -> dict[str, Values]:
        for state, sentinel in zip(self._sentinel_states, self.sentinels, strict=True):
            own = own.marked(own.present & (own.numbers == sentinel), state)
        head = Values.of(parts[0]).marked(~own.present, own.states)
        tails = [Values.of(part).marked(~own.present, State.UNUSED) for part in parts[1:]]
        return dict(zip(keys, [head, *tails], strict=True))

    def _as_column(self, numbers: np.ndarray, is_valid: np.ndarray, head: Values) -> Values:
        own = Values.of(numbers).marked(~is_valid, State.UNKNOWN).marked(~head.present, head.states)
        for at, state in enumerate(self._sentinel_states):
            sentinel = Values.of(self.sentinels[at : at + 1])
            own = own.replaced(head.states == state, sentinel)
        return own

    def _head_states(self, allowed: Allowed) -> frozenset[int]:
        met = allowed.meets(Values.of(self.sentinels))
        return allowed.states | frozenset(self._sentinel_states[met].tolist())


class CalendarSplit(TimeSplit):
    """Year, week and weekday (or month and day) and time of day, so that each cycle is kept.

    Without `has_year`, the weeks or months are counted from 1970. That suits a short span, in
    which most pairs of a year and a week do not occur.
    """

    kind: Literal["calendar split"] = "calendar split"
    is_monthly: bool
    has_year: bool

    @property
    def inputs(self) -> list[str]:
        parts = ["year"] * self.has_year + ["period", "day", "clock"]
        return [part_of(self.column, part) for part in parts]

    @property
    def day(self) -> str:
        return part_of(self.column, "day")

    def split(self, frame: Frame) -> dict[str, Values]:
        own = frame[self.column]
        return self._as_parts(self.inputs, self._parts(own.numbers), own)

    def join(self, frame: Frame) -> Values:
        *calendar, clock = (frame[key].numbers for key in self.inputs)
        days = self._days(*calendar[::-1])
        is_valid = self._calendar(days)[-2] == calendar[-2]  # There is no 30 February.
        is_valid &= np.logical_and.reduce([frame[key].present for key in self.inputs])
        return self._as_column(self.scale.from_local(days, clock), is_valid, frame[self.inputs[0]])

    def possible_days(self, drawn: Frame, support: Histogram, rng: np.random.Generator) -> Values:
        """The day part, with another row's day wherever a row's own makes no supported instant.

        Drawing such rows again would thin out a week or month that the data covers only in part,
        and the last one holds the newest rows.
        """
        own = drawn[self.day]
        givers, present = np.arange(len(own)), np.flatnonzero(own.present)
        strays = present[~support.supports(self.join(drawn))[present]]
        for _ in range(DAY_TRIES):
            if not len(strays):
                break
            others = rng.choice(present, len(strays))
            tried = {key: drawn[key][strays] for key in self.inputs} | {self.day: own[others]}
            fits = support.supports(self.join(tried))
            givers[strays[fits]] = others[fits]
            strays = strays[~fits]
        return own[givers]

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        states = self._head_states(allowed)
        if not allowed.has_numbers:
            return {self.inputs[0]: Allowed.just(*states)}
        lows, highs = (
            [int(part[0]) for part in self._parts(np.array([bound]))]
            if isinstance(bound, int)
            else [bound] * len(self.inputs)
            for bound in (allowed.low, allowed.high)
        )
        narrowed = {}
        # Parts order instants as digits order numbers: each is bound while those before it tie.
        for key, low, high in zip(self.inputs, lows, highs, strict=True):
            narrowed[key] = Allowed(low, high, states=states)
            if low != high or states:
                break
        return narrowed

    def _parts(self, ticks: np.ndarray) -> list[np.ndarray]:
        days, clock = self.scale.to_local(ticks)
        return [*self._calendar(days), clock]

    def _calendar(self, days: np.ndarray) -> list[np.ndarray]:
        parts = (by_month if self.is_monthly else by_week)(days)
        if self.has_year:
            return parts
        return [_count(days, "M") if self.is_monthly else (days + 3) // 7, parts[-1]]

    def _days(
        self, day: np.ndarray, period: np.ndarray, year: np.ndarray | None = None
    ) -> np.ndarray:
        if self.is_monthly:
            months = period if year is None else (year - 1970) * 12 + period - 1
            return _first_day(months, "M") + day - 1
        if year is None:
            return period * 7 - 3 + day
        fourth = _first_day(year - 1970, "Y") + 3
        return fourth - _weekday(fourth) + (period - 1) * 7 + day
