"""A column that is a part of an instant, such as its month or the name of its weekday."""

import zoneinfo
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.constraints.base import Formula
from synth.constraints.search import MAX_TRIAL_EXCEPTIONS, Search
from synth.context.keys import shown
from synth.encoding.scale import Scale
from synth.storage.stored import Numbers

MAX_LABELS = 31
LABELLED_PARTS = ("weekday", "quarter", "month", "hour")
# Many zones share their rules; of those, a reader is best served by a familiar name.
_FAMILIAR = ("New_York", "Chicago", "Denver", "Los_Angeles", "London", "Berlin", "Sydney", "Tokyo")


def periods_since_1970(days: np.ndarray, unit: str) -> np.ndarray:
    """Whole years ("Y") or months ("M") since 1970."""
    return days.astype("M8[D]").astype(f"M8[{unit}]").astype(np.int64)


def first_day(count: np.ndarray, unit: str) -> np.ndarray:
    return count.astype(f"M8[{unit}]").astype("M8[D]").astype(np.int64)


def weekday_of(days: np.ndarray) -> np.ndarray:
    return (days + 3) % 7


def by_week(days: np.ndarray) -> list[np.ndarray]:
    """ISO year, week and weekday, with Monday as 0."""
    thursday = days - weekday_of(days) + 3
    year = periods_since_1970(thursday, "Y")
    return [year + 1970, (thursday - first_day(year, "Y")) // 7 + 1, weekday_of(days)]


def by_month(days: np.ndarray) -> list[np.ndarray]:
    months = periods_since_1970(days, "M")
    return [months // 12 + 1970, months % 12 + 1, days - first_day(months, "M") + 1]


# Each takes days since 1970 and seconds since midnight.
PARTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "date": lambda days, _: days,
    "year": lambda days, _: by_month(days)[0],
    "quarter": lambda days, _: (by_month(days)[1] + 2) // 3,
    "month": lambda days, _: by_month(days)[1],
    "ISO week": lambda days, _: by_week(days)[1],
    "day of the year": lambda days, _: days - first_day(periods_since_1970(days, "Y"), "Y") + 1,
    "day of the month": lambda days, _: by_month(days)[2],
    "weekday": lambda days, _: weekday_of(days),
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


def find_calendar_parts(search: Search) -> None:
    instants = [n for n in search.varying if n in search.scales and search.scales[n].is_instant]
    for source in sorted(instants, key=lambda name: search.scales[name].unit):
        scale = search.scales[source] = _local_scale(search, source)
        trial = search.trial(source)[source]
        parts = {part: calendar_part(part, trial, scale) for part in PARTS}
        for target in search.varying:
            proved = map(search.prove, _candidates(search, source, target, parts))
            if (formula := next(filter(None, proved), None)) and not search.adopt(formula):
                search.constraints.append(formula)


def _candidates(
    search: Search, source: str, target: str, parts: dict[str, np.ndarray]
) -> Iterator[Formula]:
    scale, own = search.scales[source], search.scales.get(target)
    trial = search.trial(source, target)
    rows = trial[source].present
    seen = trial[target][rows]
    if target == source or not seen.present.all() or len(np.unique(seen.numbers)) < 2:
        return
    for part, numbers in parts.items():
        bare = CalendarPart(column=target, sources=[source], part=part, scale=scale)
        if own and (own.measures == "date" if part == "date" else own.measures == "number"):
            factor = own.ticks_a_day if part == "date" else own.unit.denominator
            if np.mean(numbers[rows] * factor != seen.numbers) <= MAX_TRIAL_EXCEPTIONS:
                yield bare.model_copy(update={"factor": factor})
    if len(search.histograms[target].counts) <= MAX_LABELS:
        for part in LABELLED_PARTS:
            keys, first = np.unique(parts[part][rows], return_index=True)
            labels = seen[first]
            if np.isin(labels.numbers, search.histograms[target].exact).all():
                table = {"keys": keys, "outputs": labels.numbers}
                yield CalendarPart(column=target, sources=[source], part=part, scale=scale, **table)


def _local_scale(search: Search, name: str) -> Scale:
    """The column's scale, in another zone if some column holds its hour in that zone."""
    scale = search.scales[name]
    if scale.measures != "timestamp":
        return scale
    for other in search.varying:
        own = search.scales.get(other)
        if not own or own.measures != "number" or search.histograms[other].first_state > 24:
            continue
        trial = search.trial(name, other)
        rows = trial[name].present & trial[other].present
        instants, hours = trial[name][rows], trial[other].numbers[rows] // own.unit.denominator
        shifts = np.unique((hours - calendar_part("hour", instants, scale)) % 24)
        if len(np.unique(hours)) > 4 and len(shifts) <= 3 and shifts.any():
            for zone in _zones():
                moved = scale.model_copy(update={"zone": zone})
                if (calendar_part("hour", instants, moved) == hours).all():
                    return moved
    return scale


def _zones() -> list[str]:
    regions = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
    names = sorted(name for name in zoneinfo.available_timezones() if name.startswith(regions))
    return ["UTC", *sorted(names, key=lambda name: not name.endswith(_FAMILIAR))]
