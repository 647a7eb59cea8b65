"""A number that counts the time from one instant to another, such as an age."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from synth.columns.values import Frame, Values
from synth.transform.relations.base import Formula, shown
from synth.transform.relations.calendar import by_month
from synth.transform.relations.scale import Scale


def _months(start: np.ndarray, end: np.ndarray, *, are_whole: bool) -> np.ndarray:
    years, months, days = (b - a for a, b in zip(by_month(start), by_month(end), strict=True))
    return 12 * years + months - are_whole * (days < 0)


# Each takes two arrays of days since 1970. Seconds are counted on the instants themselves.
_COUNTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "whole months": lambda start, end: _months(start, end, are_whole=True),
    "calendar months": lambda start, end: _months(start, end, are_whole=False),
    "calendar years": lambda start, end: by_month(end)[0] - by_month(start)[0],
    "days": lambda start, end: end - start,
}
# Each unit, by the words for it: what is counted, and how many of those make one.
UNITS: dict[str, tuple[str, float]] = {
    "years": ("whole months", 12),
    "years of 365.25 days": ("days", 365.25),
    "years of 365 days": ("days", 365),
    "calendar years": ("calendar years", 1),
    "months": ("whole months", 1),
    "calendar months": ("calendar months", 1),
    "months of 30 days": ("days", 30),
    "weeks": ("days", 7),
    "days": ("days", 1),
    "days of 24 hours": ("seconds", 86_400),
    "hours": ("seconds", 3600),
    "minutes": ("seconds", 60),
    "seconds": ("seconds", 1),
}


class Elapsed(Formula):
    """The time from the first source to the second, or with one source to the day `until`.

    It counts the units that are complete, or if `is_rounded` rounds to the nearest tick, of which
    `ticks` make one unit.
    """

    kind: Literal["elapsed"] = "elapsed"
    scales: list[Scale]
    until: int | None = None
    unit: str
    is_rounded: bool = False
    ticks: int = 1

    def compute(self, frame: Frame) -> Values:
        counted, size = UNITS[self.unit]
        units = self._count(counted, frame) / size
        ticks = np.rint(units * self.ticks) if self.is_rounded else np.floor(units) * self.ticks
        return self._from_sources(ticks.clip(-(2**53), 2**53).astype(np.int64), frame)

    def words(self) -> str:
        start, end, *_ = [*map(shown, self.sources), "a fixed day"]
        return f"{shown(self.column)} is the time from {start} to {end}, in {self.unit}"

    def _count(self, counted: str, frame: Frame) -> np.ndarray:
        ends = [(s, frame[name].numbers) for s, name in zip(self.scales, self.sources, strict=True)]
        if counted == "seconds":
            start, end = (scale.amounts(ticks) for scale, ticks in ends)
            return (end - start).round(4)  # A float's error must not take back a whole unit.
        days = [scale.to_local(ticks)[0] for scale, ticks in ends]
        return _COUNTS[counted](days[0], days[1] if self.until is None else np.array([self.until]))
