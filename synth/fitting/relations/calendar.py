"""Find columns that are parts of an instant, and choose how each instant is learned."""

import zoneinfo
from collections.abc import Iterator

import numpy as np

from synth.fitting.relations.survey import MOST_TRIAL_EXCEPTIONS, Survey, entropy
from synth.storage.stored import as_numbers
from synth.transform.relations.base import Formula
from synth.transform.relations.calendar import (
    PARTS,
    CalendarPart,
    CalendarSplit,
    by_month,
    by_week,
    calendar_part,
)
from synth.transform.relations.scale import Scale

MOST_WHOLE_INSTANTS = 150
MOST_COUNTED_PERIODS = 140
LEAST_SENTINEL_SHARE = 0.02
MOST_LABELS = 31
LABELLED_PARTS = ("weekday", "quarter", "month", "hour")
# Many zones share their rules; of those, a reader is best served by a familiar name.
_FAMILIAR = ("New_York", "Chicago", "Denver", "Los_Angeles", "London", "Berlin", "Sydney", "Tokyo")


def find_calendar_parts(survey: Survey) -> None:
    instants = [n for n in survey.varying if n in survey.scales and survey.scales[n].is_instant]
    for source in sorted(instants, key=lambda name: survey.scales[name].unit):
        scale = survey.scales[source] = _local_scale(survey, source)
        trial = survey.trial(source)[source]
        parts = {part: calendar_part(part, trial, scale) for part in PARTS}
        for target in survey.varying:
            proved = map(survey.prove, _candidates(survey, source, target, parts))
            if (formula := next(filter(None, proved), None)) and not survey.adopt(formula):
                survey.constraints.append(formula)


def split_instants(survey: Survey) -> None:
    for name in survey.free_keys():
        if name in survey.scales and survey.scales[name].is_instant and _is_dense(survey, name):
            values, scale = survey.frame[name], survey.scales[name]
            kept = sentinels(survey, name)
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
                has_year=periods > MOST_COUNTED_PERIODS,
            )
            survey.adopt(split)


def sentinels(survey: Survey, name: str) -> np.ndarray:
    """Values that mean something by themselves: very frequent ones, and far-off frequent ends."""
    values = survey.frame[name]
    distinct, counts = np.unique(values.numbers[values.present], return_counts=True)
    stands_out = counts >= LEAST_SENTINEL_SHARE * counts.sum()
    if len(distinct) > 3:
        places = distinct.astype(float)
        gaps = np.diff(places)[[0, -1]]
        stands_out[[0, -1]] |= gaps > (places[-2] - places[1]) / 10
    chosen = distinct[stands_out & (counts > 1)]
    return as_numbers(chosen[np.isin(chosen, survey.histograms[name].exact)])


def _is_dense(survey: Survey, name: str) -> bool:
    """Whether the instants are too many, or too rare, to be learned one by one."""
    histogram = survey.histograms[name]
    exact = len(histogram.exact)
    if histogram.counts[exact : histogram.first_state].sum() > survey.rows / 20:
        return True
    if exact <= MOST_WHOLE_INSTANTS:
        return False
    steps = np.diff(histogram.exact[1:-1])
    return bool(steps.sum() // np.gcd.reduce(steps) < 4 * exact)


def _candidates(
    survey: Survey, source: str, target: str, parts: dict[str, np.ndarray]
) -> Iterator[Formula]:
    scale, own = survey.scales[source], survey.scales.get(target)
    trial = survey.trial(source, target)
    rows = trial[source].present
    seen = trial[target][rows]
    if target == source or not seen.present.all() or len(np.unique(seen.numbers)) < 2:
        return
    for part, numbers in parts.items():
        bare = CalendarPart(column=target, sources=[source], part=part, scale=scale)
        if own and (own.measures == "date" if part == "date" else own.measures == "number"):
            factor = own.ticks_a_day if part == "date" else own.unit.denominator
            if np.mean(numbers[rows] * factor != seen.numbers) <= MOST_TRIAL_EXCEPTIONS:
                yield bare.model_copy(update={"factor": factor})
    if len(survey.histograms[target].counts) <= MOST_LABELS:
        for part in LABELLED_PARTS:
            keys, first = np.unique(parts[part][rows], return_index=True)
            labels = seen[first]
            if np.isin(labels.numbers, survey.histograms[target].exact).all():
                table = {"keys": keys, "outputs": labels.numbers}
                yield CalendarPart(column=target, sources=[source], part=part, scale=scale, **table)


def _local_scale(survey: Survey, name: str) -> Scale:
    """The column's scale, in another zone if some column holds its hour in that zone."""
    scale = survey.scales[name]
    if scale.measures != "timestamp":
        return scale
    for other in survey.varying:
        own = survey.scales.get(other)
        if not own or own.measures != "number" or survey.histograms[other].first_state > 24:
            continue
        trial = survey.trial(name, other)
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
