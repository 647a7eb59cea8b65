"""Find what each time of a table follows: the row before it, or a time of an ancestor."""

from collections.abc import Iterator

import numpy as np

from synth.columns.values import State
from synth.constraints.orderings import Gap
from synth.constraints.ties import Bound
from synth.context.steps import MONTH_END, Above, Step
from synth.fitting.related.real_rows import RealRows
from synth.tables.related.graph import Link

MIN_FAMILIES = 20
# A month has one last day in thirty, so this share of steps ending on one is no chance.
MIN_MONTH_ENDS = 0.08


def find_bounds(real: RealRows, link: Link | None = None) -> list[Bound]:
    """Orderings that every row keeps, and unrelated rows would not, with the times of its
    ancestors or else of the row at which `link` points."""
    found = []
    for above in _times(real, [link.parent]) if link else _ancestors_times(real):
        theirs = real.above(above, link)
        shuffled = theirs[np.random.default_rng(0).permutation(len(theirs))]
        for column, scale in real.fitted.scales.items():
            for is_upper in (False, True) * scale.is_instant:
                bound = Bound(column=column, scale=scale, above=above, is_upper=is_upper, link=link)
                kept, by_chance = (
                    bound.holds({column: real.frame[column], above.key: other})
                    for other in (theirs, shuffled)
                )
                if kept.all() and real.are_many(~by_chance, MIN_FAMILIES):
                    found.append(bound)
    return found


def find_steps(real: RealRows, bounds: list[Bound], fixed: set[str]) -> list[Step]:
    """`fixed` columns are worked out in another way."""
    fitted, clock = real.fitted, _clock(real)
    steps = []
    for column in sorted(fitted.scales, key=lambda name: name != clock):
        if column in fixed or not fitted.is_free(column):
            continue
        scale = fitted.scales[column]
        follows = fitted.has_siblings and (column == clock or _mostly_repeats(real, column))
        step = Step(column=column, scale=scale, follows=follows)
        if scale.is_instant and not _has_sentinels(real, column):
            ceilings = [b.above for b in bounds if b.column == column and b.is_upper]
            anchor = _anchor(real, step, [b.above for b in bounds if b.column == column])
            step = step.model_copy(update={"anchor": anchor, "ceiling": next(iter(ceilings), None)})
        if step.follows or step.anchor:
            steps.append(_with_month_ends(real, step))
    return steps


def _ancestors_times(real: RealRows) -> Iterator[Above]:
    return _times(real, real.database.graph.ancestors(real.name))


def _times(real: RealRows, tables: list[str]) -> Iterator[Above]:
    for table in tables:
        for column, scale in real.fitted_tables[table].scales.items():
            if scale.is_instant:
                yield Above(table=table, column=column, scale=scale)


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


def _anchor(real: RealRows, step: Step, bounding: list[Above]) -> Above | None:
    """The ancestor's time that the first rows lie closest to, if it tells much or bounds them."""
    own = real.frame[step.column]
    is_first = own.present & ((real.places == 0) | (not step.follows))
    days = step.position(own.numbers)
    spreads: list[tuple[float, int, Above]] = []
    for above in _ancestors_times(real):
        theirs = real.above(above)
        if real.are_many(both := is_first & theirs.present, MIN_FAMILIES):
            spread = _spread((days - above.scale.to_local(theirs.numbers)[0])[both])
            if spread < _spread(days[both]) * (1.25 if above in bounding else 0.7):
                spreads.append((spread, len(spreads), above))
    return min(spreads)[-1] if spreads else None


def _spread(days: np.ndarray) -> float:
    return float(np.abs(days - np.median(days)).mean())


def _with_month_ends(real: RealRows, step: Step) -> Step:
    if not step.scale.is_instant:
        return step
    trial = step.model_copy(update={"has_month_ends": True})
    above = {step.anchor.key: real.above(step.anchor)} if step.anchor else {}
    base = trial.base(real.before(step.column), above)
    ends = trial.split(real.frame[step.column], base)[step.key("gap")].states == MONTH_END
    is_common = ends.sum() >= MIN_MONTH_ENDS * base.present.sum()
    return trial if is_common and real.are_many(ends, MIN_FAMILIES) else step
