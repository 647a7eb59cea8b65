"""Fit what keeps a number that may be an id off its real values."""

import numpy as np

from synth.columns.values import Values
from synth.constraints.echoes import Echo
from synth.constraints.plan import Plan
from synth.constraints.products import Product
from synth.constraints.sums import Sum
from synth.context.keys import column_of
from synth.encoding.avoidance import Avoidance
from synth.encoding.histogram import Histogram
from synth.fitting.counted.pools import free_classes

# With fewer free numbers, a value would move too far to keep the distribution.
MIN_FREE_SHARE, MIN_FREE = 0.04, 100


def fit_avoidance(real: Values, support: Histogram) -> Avoidance | None:
    """`support` holds what the column may be drawn as. None if that has no range of ticks."""
    ranges = support.ranges
    if not ranges or not ranges.step or real.numbers.dtype != np.int64:
        return None
    low, step = int(ranges.edges[0]), ranges.step
    high = int(ranges.edges[-1]) - step
    numbers = np.unique(real.numbers[real.present & ranges.contain(real.numbers)])
    size = (high - low) // step + 1
    if len(numbers) > (1 - 2 * MIN_FREE_SHARE) * size:
        return None  # Nearly every number is real, so none tells anything.
    share = min(max(MIN_FREE_SHARE, MIN_FREE / size), 0.9 * (1 - len(numbers) / size))
    free = free_classes((numbers - low) // step, 0, size, share)
    return Avoidance(
        low=low,
        high=high,
        step=step,
        modulus=free.modulus,
        residues=free.residues,
        kept=support.exact,
    )


def computed_columns(plan: Plan) -> set[str]:
    """Those that are added, multiplied or copied exactly, as amounts are and ids are not."""
    return {
        column_of(key)
        for one in (*plan.rewrites, *plan.constraints, *plan.required)
        if isinstance(one, Sum | Product | Echo)
        for key in (one.column, *one.sources)
    }
