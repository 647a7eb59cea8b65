"""Find what each time of a table follows: the row before it, or a time of an ancestor."""

import numpy as np

from synth.columns.values import State
from synth.constraints.joined_search import MIN_FAMILIES
from synth.constraints.orderings import Gap, Ordering
from synth.context.steps import MONTH_END, ContextTime, Step
from synth.fitted.table import FittedTable
from synth.fitting.context.real_rows import RealRows

# A month has one last day in thirty, so this share of steps ending on one is no chance.
MIN_MONTH_ENDS = 0.08


def find_steps(real: RealRows, fitted: FittedTable) -> list[Step]:
    """`fitted` has the constraints across rows, whose columns are worked out in another way."""
    clock, times = _clock(real), real.times_of(real.ancestors)
    bounds = {(one.lower, one.upper) for one in fitted.constraints if isinstance(one, Ordering)}
    steps = []
    for column in sorted(fitted.scales, key=lambda name: name != clock):
        if column in fitted.worked_out or not fitted.is_free(column):
            continue
        scale = fitted.scales[column]
        follows = fitted.has_siblings and (column == clock or _mostly_repeats(real, column))
        step = Step(column=column, scale=scale, follows=follows)
        if scale.is_instant and not _has_sentinels(real, column):
            floors = [time for time in times if (time.key, column) in bounds]
            ceilings = [time for time in times if (column, time.key) in bounds]
            anchor = _anchor(real, step, floors + ceilings)
            step = step.model_copy(update={"anchor": anchor, "ceiling": next(iter(ceilings), None)})
        if step.follows or step.anchor:
            steps.append(_with_month_ends(real, step))
    return steps


def _clock(real: RealRows) -> str | None:
    """The order, or the column that it is rebuilt from, as a discharge is from an admission."""
    anchors = {
        r.column: r.anchor for r in real.fitted.transformer.plan.rewrites if isinstance(r, Gap)
    }
    column = real.fitted.order
    while column in anchors:
        column = anchors[column]
    return column


def _mostly_repeats(real: RealRows, column: str) -> bool:
    """As the lines of an order share a time of dispatch. Its gap is then mostly none."""
    own = real.frame[column]
    later = own.present & (real.places > 0)
    is_same = later & own.equals(real.before(column))
    is_usual = is_same.sum() > later.sum() / 2 and real.are_many(is_same, MIN_FAMILIES)
    return real.fitted.scales[column].is_instant and is_usual and not _has_sentinels(real, column)


def _has_sentinels(real: RealRows, column: str) -> bool:
    parts = real.fitted.parts_of(column, real.frame[column])
    return any((part.states >= State.SENTINEL).any() for part in parts.values())


def _anchor(real: RealRows, step: Step, bounding: list[ContextTime]) -> ContextTime | None:
    """The ancestor's time that the first rows lie closest to, if it tells much or bounds them."""
    own = real.frame[step.column]
    is_first = own.present & ((real.places == 0) | (not step.follows))
    days = step.position(own.numbers)
    spreads: list[tuple[float, int, ContextTime]] = []
    for time in real.times_of(real.ancestors):
        theirs = real[time.key]
        if real.are_many(both := is_first & theirs.present, MIN_FAMILIES):
            spread = _spread((days - time.scale.to_local(theirs.numbers)[0])[both])
            if spread < _spread(days[both]) * (1.25 if time in bounding else 0.7):
                spreads.append((spread, len(spreads), time))
    return min(spreads)[-1] if spreads else None


def _spread(days: np.ndarray) -> float:
    return float(np.abs(days - np.median(days)).mean())


def _with_month_ends(real: RealRows, step: Step) -> Step:
    if not step.scale.is_instant:
        return step
    trial = step.model_copy(update={"has_month_ends": True})
    base = trial.base(real)
    ends = trial.split(real.frame[step.column], base)[step.key("gap")].states == MONTH_END
    is_common = ends.sum() >= MIN_MONTH_ENDS * base.present.sum()
    return trial if is_common and real.are_many(ends, MIN_FAMILIES) else step
