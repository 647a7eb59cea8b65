"""Find what each time of a table follows: the row before it, or a time of an ancestor."""

import numpy as np

from synth.columns.values import State
from synth.constraints.gaps import Gap
from synth.constraints.joined_search import MIN_FAMILIES
from synth.constraints.orderings import Ordering
from synth.context.keys import To, previous_key, reaches
from synth.context.steps import MONTH_END, ContextTime, Step
from synth.fitted.table import FittedTable
from synth.fitting.context.closures import with_closures
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.rooms import with_least_rooms

# A month has one last day in thirty, so this share of steps ending on one is no chance.
MIN_MONTH_ENDS = 0.08
# A distance from another row is learned if its spread is under this share of the values' own.
MAX_SPREAD = 0.7
YEARS = (1000, 3000)
MAX_SHARE_PAST = 0.01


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
        if scale.is_instant and not has_sentinels(real, column):
            floors = [time for time in times if (time.key, column) in bounds]
            ceilings = [time for time in times if (column, time.key) in bounds]
            anchor = _anchor(real, step, floors + ceilings)
            follows |= keeps_direction(fitted, column) or (not anchor and _stays_near(real, step))
            ceiling = next(iter(ceilings), None)
            step = Step(column=column, scale=scale, follows=follows, anchor=anchor, ceiling=ceiling)
        elif column == clock and _holds_years(real, column):
            found = {"anchor": _anchor(real, step, []), "ceiling": _last_year(real, step)}
            step = step.model_copy(update=found)
        if follows and column == fitted.order:
            has_nulls = real.are_many(real.frame[column].states == State.NULL)
            step = step.model_copy(update={"counts_nulls": has_nulls})
        if _is_regular(real, step):
            steps.append(step.model_copy(update={"is_elapsed": True}))
        elif step.follows or step.anchor:
            step = _with_month_ends(real, _from_closest(real, fitted, step))
            steps.append(with_closures(real, step))
    return [with_least_rooms(real, one) if one.column == clock else one for one in steps]


def keeps_direction(fitted: FittedTable, column: str) -> bool:
    """Whether it only rises, or only falls, from row to row."""
    pairs = ({one.lower, one.upper} for one in fitted.constraints if isinstance(one, Ordering))
    return {column, previous_key(column)} in pairs


def _from_closest(real: RealRows, fitted: FittedTable, step: Step) -> Step:
    """Periods that never overlap may each be closer to the last one's end than to its start."""

    def spread_of_gaps(one: Step) -> float:
        gaps = one.split(real.frame[one.column], one.base(real))[one.key("gap")]
        return spread(gaps.numbers[gaps.present & (real.places > 0)])

    others = [
        step.model_copy(update={"after": ContextTime(key=one.lower, scale=one.lower_scale)})
        for one in fitted.constraints
        if isinstance(one, Ordering) and one.upper == step.column and step.scale.is_instant
        if step.follows and reaches(one.lower) == To.PREVIOUS
    ]
    return min([step, *others], key=spread_of_gaps) if others else step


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
    return real.fitted.scales[column].is_instant and is_usual and not has_sentinels(real, column)


def _stays_near(real: RealRows, step: Step) -> bool:
    """As the dates of birth of a couple do. In a history, the order tells more of a time."""
    own, before = real.frame[step.column], real.before(step.column)
    later = own.present & before.present
    if real.fitted.order or not real.are_many(later, MIN_FAMILIES):
        return False
    days, days_before = (step.position(one.numbers[later]) for one in (own, before))
    return spread(days - days_before) < MAX_SPREAD * spread(days)


def has_sentinels(real: RealRows, column: str) -> bool:
    """Frequent values far from the rest, such as 9999-12-31, to which a distance means nothing."""
    own = real.frame[column]
    parts = real.fitted.parts_of(column, own).values()
    is_apart = np.logical_or.reduce([part.states >= State.SENTINEL for part in parts])
    if not np.any(is_apart) or not (own.present & ~is_apart).any():
        return bool(np.any(is_apart))
    apart, rest = (own.numbers[rows].astype(float) for rows in (is_apart, own.present & ~is_apart))
    return bool(np.ptp(np.append(rest, apart)) > 1.1 * np.ptp(rest))


def _anchor(real: RealRows, step: Step, bounding: list[ContextTime]) -> ContextTime | None:
    """The ancestor's time that the first rows lie closest to, if it tells much or bounds them."""
    own = real.frame[step.column]
    is_first = own.present & ((real.places == 0) | (not step.follows))
    days = step.position(own.numbers)
    spreads: list[tuple[float, int, ContextTime]] = []
    for time in real.times_of(real.ancestors):
        theirs = real[time.key]
        if real.are_many(both := is_first & theirs.present, MIN_FAMILIES):
            left = spread((days - step.position(time.in_ticks_of(step.scale, real).numbers))[both])
            if left < spread(days[both]) * (1.25 if time in bounding else MAX_SPREAD):
                spreads.append((left, len(spreads), time))
    return min(spreads)[-1] if spreads else None


def _holds_years(real: RealRows, column: str) -> bool:
    scale, (low, high) = real.fitted.scales[column], real.fitted.ends(column)
    is_whole = scale.measures == "number" and real.frame[column].numbers.dtype.kind == "i"
    return is_whole and scale.unit == 1 and YEARS[0] <= low and high <= YEARS[1]


def _last_year(real: RealRows, step: Step) -> ContextTime | None:
    """The ancestor's time in whose year most histories end, and which hardly a row passes."""
    own, is_last = real.frame[step.column], np.append(real.places[1:] == 0, True)
    for time in real.times_of(real.ancestors):
        years = time.in_ticks_of(step.scale, real)
        both = own.present & years.present
        ends = both & is_last & (own.numbers == years.numbers)
        is_usual = ends.sum() > (both & is_last).sum() / 2 and real.are_many(ends, MIN_FAMILIES)
        if is_usual and (own.numbers > years.numbers)[both].mean() < MAX_SHARE_PAST:
            return time
    return None


def spread(numbers: np.ndarray) -> float:
    return float(np.abs(numbers - np.median(numbers)).mean())


def _is_regular(real: RealRows, step: Step) -> bool:
    """Whether most steps take one length of time that is less than a day, as a sensor's do."""
    own, before = real.frame[step.column], real.before(step.column)
    later = own.present & before.present
    if step.scale.measures != "timestamp" or not step.follows or not later.any():
        return False
    gaps = own.numbers - before.numbers
    usual = np.sort(gaps[later])[later.sum() // 2]
    is_usual = later & (gaps == usual)
    is_most = is_usual.sum() > later.sum() / 2 and real.are_many(is_usual)
    return bool(is_most and 0 < usual < step.scale.ticks_a_day)


def _with_month_ends(real: RealRows, step: Step) -> Step:
    if not step.scale.is_instant:
        return step
    trial = step.model_copy(update={"has_month_ends": True})
    base = trial.base(real)
    ends = trial.split(real.frame[step.column], base)[step.key("gap")].states == MONTH_END
    is_common = ends.sum() >= MIN_MONTH_ENDS * base.present.sum()
    return trial if is_common and real.are_many(ends, MIN_FAMILIES) else step
