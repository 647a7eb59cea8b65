"""Find numbers that count the time between two instants, or from one to a fixed day."""

import itertools
from collections.abc import Iterator

import numpy as np

from synth.columns.values import Frame
from synth.fitting.relations.survey import MOST_TRIAL_EXCEPTIONS, Survey
from synth.transform.relations.elapsed import UNITS, Elapsed

MOST_INSTANTS = 12
LEAST_LEVELS = 4
LEAST_CORRELATION = 0.8
# A fixed day is sought this many days either side of its estimate, on this many rows.
REACH = 45
MOST_DATING_ROWS = 10_000
_AGES = [unit for unit in UNITS if "years" in unit]


def find_elapsed(survey: Survey) -> None:
    scales = {name: survey.scales[name] for name in survey.varying if name in survey.scales}
    instants = [name for name in scales if scales[name].is_instant][:MOST_INSTANTS]
    spans = [[name] for name in instants] + list(map(list, itertools.permutations(instants, 2)))
    for target in (name for name in survey.free_columns() if _is_count(survey, name)):
        able = (span for span in spans if not any(survey.depends(end, target) for end in span))
        likely = [span for span in able if _rises_with(survey, target, span)]
        fits = [one for span in reversed(likely) for one in _candidates(survey, target, span)]
        # Ways to count an age differ in a few rows only, so all rows choose among them.
        best = min(fits, key=lambda one: _misses(one, survey.frame), default=None)
        if best and (proved := survey.prove(best)):
            survey.adopt(proved)


def _is_count(survey: Survey, name: str) -> bool:
    scale, is_ticks = survey.scales.get(name), survey.frame[name].numbers.dtype.kind == "i"
    if not scale or not is_ticks or scale.measures not in ("number", "duration"):
        return False
    return survey.histograms[name].first_state >= LEAST_LEVELS


def _rises_with(survey: Survey, target: str, span: list[str]) -> bool:
    """Judged on ranks, which an exception or a far-off sentinel hardly moves."""
    trial = survey.trial(target, *span)
    rows = np.flatnonzero(np.logical_and.reduce([one.present for one in trial.values()]))[:300]
    start, end, *_ = [*(survey.scales[n].amounts(trial[n].numbers[rows]) for n in span), 0]
    ranks = [np.searchsorted(np.sort(x), x) for x in (end - start, trial[target].numbers[rows])]
    if len(rows) < 20 or not all(one.any() for one in ranks):
        return False
    return bool(np.corrcoef(np.array(ranks, float))[0, 1] >= LEAST_CORRELATION)


def _candidates(survey: Survey, target: str, span: list[str]) -> Iterator[Elapsed]:
    trial, ticks = survey.trial(target, *span), survey.scales[target].unit.denominator
    bare = Elapsed(
        column=target,
        sources=span,
        scales=[survey.scales[name] for name in span],
        unit="years",
        ticks=ticks,
        has_blanks=True,
    )
    if len(span) == 1:
        ways = list(_until_a_fixed_day(survey, bare))
    else:
        options = itertools.product(UNITS, (False, True))
        ways = [bare.model_copy(update={"unit": u, "is_rounded": r}) for u, r in options]
    told = np.logical_and.reduce([one.present for one in trial.values()]).sum()
    return (one for one in ways if _misses(one, trial) <= MOST_TRIAL_EXCEPTIONS * told)


def _until_a_fixed_day(survey: Survey, bare: Elapsed) -> Iterator[Elapsed]:
    """An age on the day of the export. Of the days that fit best, the middle one is taken."""
    born, age = (survey.frame[name] for name in (bare.sources[0], bare.column))
    rows = np.flatnonzero(born.present & age.present)
    rows = rows[:: len(rows) // MOST_DATING_ROWS + 1]
    frame = {bare.sources[0]: born[rows], bare.column: age[rows]}
    days = bare.scales[0].to_local(born.numbers[rows])[0]
    ends = days + (age.numbers[rows] / bare.ticks + 0.5) * 365.25
    if np.mean(np.abs(ends - np.median(ends)) > 190) > MOST_TRIAL_EXCEPTIONS:
        return
    untils = range(int(np.median(ends)) - REACH, int(np.median(ends)) + REACH)
    for unit in _AGES:
        ways = [bare.model_copy(update={"unit": unit, "until": until}) for until in untils]
        misses = np.array([_misses(one, frame) for one in ways])
        best = np.flatnonzero(misses == misses.min())
        yield ways[best[len(best) // 2]]


def _misses(formula: Elapsed, frame: Frame) -> int:
    return int(np.count_nonzero(~formula.holds(frame)))
