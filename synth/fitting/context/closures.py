"""Stretches of the calendar in which nobody has a row, as when a shop shuts between seasons.

A time that is drawn as a gap from the row before would otherwise land in them.
"""

import numpy as np

from synth.columns.people import count_holders
from synth.constraints.joined_search import MIN_FAMILIES
from synth.context.steps import Step
from synth.fitting.context.real_rows import RealRows

# Shorter ones, such as weekends, are learned from the weekday.
MIN_DAYS = 5
MAX_CLOSURES = 50


def find_closures(real: RealRows, step: Step) -> list[tuple[int, int]]:
    """Each one's first day and length. Enough families have the two days on either side of it, so
    it tells of no one person. Steps that are themselves that long, such as months, make none."""
    if not step.counts_days or step.has_month_ends:
        return []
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
