"""Days on which nobody has a row, as when a shop shuts on Sundays, or between seasons.

A time that is drawn as a gap from the row before would otherwise land in them.
"""

import numpy as np

from synth.columns.people import count_holders
from synth.constraints.joined_search import MIN_FAMILIES
from synth.context.steps import Step
from synth.fitting.context.real_rows import RealRows

MIN_DAYS = 5
MIN_DISTINCT_DAYS = 50
MAX_CLOSURES = 50


def with_closures(real: RealRows, step: Step) -> Step:
    if not step.counts_days or step.has_month_ends:
        return step
    step = step.model_copy(update={"weekdays": _open_weekdays(real, step) or step.weekdays})
    return step.model_copy(update={"closures": _closed_stretches(real, step)})


def _open_weekdays(real: RealRows, step: Step) -> list[int]:
    """A weekday is closed only if many distinct days could have fallen on it: the first days of a
    few months miss one by chance."""
    own = real.frame[step.column]
    weekday, days = step.weekday(own.numbers), step.position(own.numbers)
    if len(np.unique(days[own.present])) < MIN_DISTINCT_DAYS:
        return []
    by_chance = own.present & (np.random.default_rng(0).random(len(own)) < 1 / 7)
    return [day for day in range(7) if not real.shows(own.present & (weekday == day), by_chance)]


def _closed_stretches(real: RealRows, step: Step) -> list[tuple[int, int]]:
    """Each one's first day and length. Enough families have the two days on either side of it, so
    it tells of no one person. Steps that are themselves that long, such as months, make none."""
    own, base = real.frame[step.column], step.base(real)
    if not (both := own.present & base.present).any():
        return []
    days = step.position(own.numbers)
    usual = np.median(np.abs(days - step.position(base.numbers))[both])
    distinct, codes = np.unique(days[own.present], return_inverse=True)
    busy = distinct[count_holders(codes, real.families[own.present]) >= real.min_rows]
    lengths, found = np.diff(busy) - 1, []
    for at in np.flatnonzero(lengths >= max(MIN_DAYS, 2 * usual)):
        first, length = int(busy[at]) + 1, int(lengths[at])
        before, within, after = (
            own.present & (days >= start) & (days < start + length)
            for start in (first - length, first, first + length)
        )
        is_sharp = np.isin([first - 2, first + length + 1], busy).all()
        if is_sharp and real.are_many(before, MIN_FAMILIES) and real.shows(within, after):
            found.append((first, length))
    return sorted(sorted(found, key=lambda one: -one[1])[:MAX_CLOSURES])
