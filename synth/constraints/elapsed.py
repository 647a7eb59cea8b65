"""A number that counts the time from one instant to another, such as an age."""

import itertools
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from synth.columns.values import Frame, Values
from synth.constraints.base import Formula
from synth.constraints.calendar_parts import by_month
from synth.constraints.search import MAX_TRIAL_EXCEPTIONS, Search
from synth.context.keys import shown
from synth.encoding.scale import Scale

MAX_INSTANTS = 12
MIN_LEVELS = 4
MIN_CORRELATION = 0.8
# A fixed day is sought this many days either side of its estimate, on this many rows.
REACH = 45
MAX_DATING_ROWS = 10_000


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


def find_elapsed(search: Search) -> None:
    scales = {name: search.scales[name] for name in search.varying if name in search.scales}
    instants = [name for name in scales if scales[name].is_instant][:MAX_INSTANTS]
    spans = [[name] for name in instants] + list(map(list, itertools.permutations(instants, 2)))
    for target in (name for name in search.free_columns() if _is_count(search, name)):
        able = (span for span in spans if not any(search.depends(end, target) for end in span))
        likely = [span for span in able if _rises_with(search, target, span)]
        fits = [one for span in reversed(likely) for one in _candidates(search, target, span)]
        # Ways to count an age differ in a few rows only, so all rows choose among them.
        best = min(fits, key=lambda one: _misses(one, search.frame), default=None)
        if best and (proved := search.prove(best)):
            search.adopt(proved)


def _is_count(search: Search, name: str) -> bool:
    scale, is_ticks = search.scales.get(name), search.frame[name].numbers.dtype.kind == "i"
    if not scale or not is_ticks or scale.measures not in ("number", "duration"):
        return False
    return search.histograms[name].first_state >= MIN_LEVELS


def _rises_with(search: Search, target: str, span: list[str]) -> bool:
    """Judged on ranks, which an exception or a far-off sentinel hardly moves."""
    trial = search.trial(target, *span)
    rows = np.flatnonzero(np.logical_and.reduce([one.present for one in trial.values()]))[:300]
    start, end, *_ = [*(search.scales[n].amounts(trial[n].numbers[rows]) for n in span), 0]
    ranks = [np.searchsorted(np.sort(x), x) for x in (end - start, trial[target].numbers[rows])]
    if len(rows) < 20 or not all(one.any() for one in ranks):
        return False
    return bool(np.corrcoef(np.array(ranks, float))[0, 1] >= MIN_CORRELATION)


def _candidates(search: Search, target: str, span: list[str]) -> Iterator[Elapsed]:
    trial, ticks = search.trial(target, *span), search.scales[target].unit.denominator
    bare = Elapsed(
        column=target,
        sources=span,
        scales=[search.scales[name] for name in span],
        unit="years",
        ticks=ticks,
        has_blanks=True,
    )
    if len(span) == 1:
        ways = list(_until_a_fixed_day(search, bare))
    else:
        options = itertools.product(UNITS, (False, True))
        ways = [bare.model_copy(update={"unit": u, "is_rounded": r}) for u, r in options]
    told = np.logical_and.reduce([one.present for one in trial.values()]).sum()
    return (one for one in ways if _misses(one, trial) <= MAX_TRIAL_EXCEPTIONS * told)


def _until_a_fixed_day(search: Search, bare: Elapsed) -> Iterator[Elapsed]:
    """An age on the day of the export. Of the days that fit best, the middle one is taken."""
    born, age = (search.frame[name] for name in (bare.sources[0], bare.column))
    rows = np.flatnonzero(born.present & age.present)
    rows = rows[:: len(rows) // MAX_DATING_ROWS + 1]
    frame = {bare.sources[0]: born[rows], bare.column: age[rows]}
    days = bare.scales[0].to_local(born.numbers[rows])[0]
    ends = days + (age.numbers[rows] / bare.ticks + 0.5) * 365.25
    if np.mean(np.abs(ends - np.median(ends)) > 190) > MAX_TRIAL_EXCEPTIONS:
        return
    untils = range(int(np.median(ends)) - REACH, int(np.median(ends)) + REACH)
    for unit in (unit for unit in UNITS if "years" in unit):
        ways = [bare.model_copy(update={"unit": unit, "until": until}) for until in untils]
        misses = np.array([_misses(one, frame) for one in ways])
        best = np.flatnonzero(misses == misses.min())
        yield ways[best[len(best) // 2]]


def _misses(formula: Elapsed, frame: Frame) -> int:
    return int(np.count_nonzero(~formula.holds(frame)))
