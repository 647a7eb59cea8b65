"""An instant that is learned in parts, such as its week, weekday and time of day."""

import math
from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, Values
from synth.constraints.base import Split
from synth.constraints.calendar_parts import (
    by_month,
    by_week,
    first_day,
    periods_since_1970,
    weekday_of,
)
from synth.constraints.search import Search, entropy, sentinels
from synth.context.keys import part_of
from synth.encoding.histogram import Histogram

# Enough for nearly every row of a week in which one day is possible.
DAY_TRIES = 32
MAX_WHOLE_INSTANTS = 150
MAX_COUNTED_PERIODS = 140
MAX_DAYS_TO_RECUR = 100


class CalendarSplit(Split):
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
        return [periods_since_1970(days, "M") if self.is_monthly else (days + 3) // 7, parts[-1]]

    def _days(
        self, day: np.ndarray, period: np.ndarray, year: np.ndarray | None = None
    ) -> np.ndarray:
        if self.is_monthly:
            months = period if year is None else (year - 1970) * 12 + period - 1
            return first_day(months, "M") + day - 1
        if year is None:
            return period * 7 - 3 + day
        fourth = first_day(year - 1970, "Y") + 3
        return fourth - weekday_of(fourth) + (period - 1) * 7 + day


def split_instants(search: Search) -> None:
    for name in search.free_keys():
        is_instant = name in search.scales and search.scales[name].is_instant
        if is_instant and _is_dense(search, name) and _keeps_to_the_clock(search, name):
            values, scale = search.frame[name], search.scales[name]
            kept = sentinels(search, name)
            days, _ = scale.to_local(
                values.numbers[values.present & ~np.isin(values.numbers, kept)]
            )
            monthly = np.log(31) - entropy(by_month(days)[2])
            weekly = np.log(7) - entropy(by_week(days)[2])
            is_monthly = len(np.unique(days)) > 31 and monthly > weekly + 0.2
            periods = np.ptp(days) / (30 if is_monthly else 7) if len(days) else 0
            split = CalendarSplit(
                column=name,
                scale=scale,
                sentinels=kept,
                is_monthly=is_monthly,
                has_year=periods > MAX_COUNTED_PERIODS,
            )
            search.adopt(split)


def _keeps_to_the_clock(search: Search, name: str) -> bool:
    """On a grid of 77.777 s, a day and a time that are drawn apart would hardly ever meet it."""
    ranges, day = search.histograms[name].ranges, search.scales[name].ticks_a_day
    step = ranges.step if ranges else 1
    return step <= MAX_DAYS_TO_RECUR * math.gcd(step, day)


def _is_dense(search: Search, name: str) -> bool:
    """Whether the instants are too many, or too rare, to be learned one by one."""
    histogram = search.histograms[name]
    exact = len(histogram.exact)
    if histogram.counts[exact : histogram.first_state].sum() > search.rows / 20:
        return True
    if exact <= MAX_WHOLE_INSTANTS:
        return False
    steps = np.diff(histogram.exact[1:-1])
    return bool(steps.sum() // np.gcd.reduce(steps) < 4 * exact)
