"""How much time the last rows of a history need.

A history's length is drawn first, and a network only roughly spreads so many rows over the time
that is left. One that falls behind would crowd its last rows into the source's last days.
"""

import numpy as np

from synth.columns.values import Values
from synth.context.steps import Step
from synth.fitting.context.real_rows import RealRows
from synth.fitting.counted.histograms import fit_histogram

MAX_LATER_ROWS = 32
# Protection clips the families with the least room. They must be at most one in so many.
MIN_FAMILIES_PER_CLIPPED = 20
# Those families do with less than the rest, so a drawn history may too.
MIN_SHARE = 0.75


def with_least_rooms(real: RealRows, step: Step) -> Step:
    """Each is protected as a column's least value is."""
    if not step.follows:
        return step
    own, parents = real.frame[step.column], np.cumsum(real.places == 0) - 1
    later = np.bincount(parents, own.present)[parents] - real.places - 1
    room, least = step.room(own.numbers, real.fitted.ends(step.column)[1], real), []
    for count in range(1, MAX_LATER_ROWS + 1):
        rows = own.present & (later == count)
        if not real.are_many(rows, MIN_FAMILIES_PER_CLIPPED * real.min_rows):
            break
        values, families = Values.of(room[rows]), real.families[rows]
        kept = fit_histogram(values, real.min_rows, families, is_continuous=True, nullable=False)
        least.append(MIN_SHARE * float(kept.ends()[0]))
    return step.model_copy(update={"least_rooms": least})
