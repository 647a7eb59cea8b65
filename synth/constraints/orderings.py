"""One column that never exceeds another, and which of such pairs are close enough for a gap."""

from collections.abc import Collection, Iterator
from itertools import permutations, product
from typing import Literal, Self

import numpy as np

from synth.columns.values import Frame, Values
from synth.constraints.base import Constraint, Formula
from synth.constraints.gaps import Gap
from synth.constraints.joined_search import MAX_BROKEN, JoinedSearch
from synth.constraints.search import MIN_CHANCE_BREAKS, Losses, Search, sentinels
from synth.context.keys import Join, part_of, reaches, shown
from synth.dataset.graph import Link
from synth.encoding.scale import Scale, comparable

MIN_LEVELS = 8
# An ordering counts if unrelated columns would break it in this share of rows.
MIN_CHANCE_SHARE = 0.01
# A column is learned as a gap if the gap's spread is below this share of its own.
MAX_GAP_SPREAD = 0.15
BETWEEN_DISCOUNT = 0.5
MIN_TIED_SHARE = 0.05
# Dates that follow each other are more plainly meant to, so more may be out of order.
MAX_BROKEN_DATES = 0.1
MAX_ORDERINGS = 200
MAX_DROPPED = 0.01
MAX_SHUFFLED_ROWS = 50_000


class Ordering(Constraint):
    kind: Literal["ordering"] = "ordering"
    lower: str
    upper: str
    lower_scale: Scale
    upper_scale: Scale
    is_strict: bool

    @classmethod
    def of(cls, lower: tuple[str, Scale], upper: tuple[str, Scale]) -> Self:
        """The two may be equal."""
        keys = {"lower": lower[0], "upper": upper[0]}
        return cls(**keys, lower_scale=lower[1], upper_scale=upper[1], is_strict=False)

    @property
    def subjects(self) -> list[str]:
        return [self.lower, self.upper]

    def holds(self, frame: Frame) -> np.ndarray:
        lower, upper = frame[self.lower], frame[self.upper]
        low, high = comparable(lower.numbers, self.lower_scale, upper.numbers, self.upper_scale)
        return ~(lower.present & upper.present) | (low < high if self.is_strict else low <= high)

    def words(self) -> str:
        lower, upper = map(shown, self.subjects)
        if self.lower_scale.is_instant and not self.is_strict:
            if reaches(self.lower):
                return f"{upper} is never before {lower}"
            if reaches(self.upper):
                return f"{lower} is never after {upper}"
        return f"{lower} {'<' if self.is_strict else '<='} {upper}"


def find_orderings(search: Search) -> None:
    found: dict[tuple[str, str], Ordering] = {}
    loose, losses = [], Losses(search)
    for pair in _ordered_in_trial(search):
        if len(found) < MAX_ORDERINGS and (ordering := _prove(search, *pair)):
            is_broken = ~ordering.holds(search.frame)
            if search.are_few(is_broken):
                found[pair] = ordering
            elif ordering.upper_scale.is_instant:
                # A gap keeps the exceptions at their rate. Without one they can only be dropped.
                if _gap_spread(search, ordering) < MAX_GAP_SPREAD:
                    loose.append(ordering)
                elif is_broken.mean() <= MAX_DROPPED and losses.bear(is_broken):
                    found[pair] = ordering
    direct = [ordering for ordering in found.values() if not _is_implied(search, ordering, found)]
    search.constraints += direct
    adopt_gaps(search, direct + loose)


def find_time_bounds(real: JoinedSearch, joins: list[Join]) -> Iterator[Ordering]:
    """Orderings with the other rows' times."""
    own = [(name, scale) for name, scale in real.scales.items() if scale.is_instant]
    for time, column in product(real.times_of(joins), own):
        orderings = (Ordering.of(*pair) for pair in permutations([(time.key, time.scale), column]))
        yield from (one for one in orderings if is_bound(real, one))


def is_bound(real: JoinedSearch, ordering: Ordering, least_share: float = 0) -> bool:
    """Whether the joined rows keep it, and that share of unrelated rows at least would not."""
    lower, upper = (real[key] for key in ordering.subjects)
    # From all the rows that have one: those of the dead alone lack the times that death ruled out.
    rng, rows = np.random.default_rng(0), np.tile(np.arange(len(lower)), (2, 1))
    for own, values in zip(rows, (lower, upper), strict=True):
        own[values.present] = rng.permutation(own[values.present])
    kept, by_chance = (
        ordering.holds({ordering.lower: low, ordering.upper: high})
        for low, high in ((lower, upper), (lower[rows[0]], upper[rows[1]]))
    )
    is_telling = np.count_nonzero(~by_chance) >= least_share * np.sum(lower.present & upper.present)
    return bool(is_telling) and real.shows(~kept, ~by_chance)


def find_link_bound(real: JoinedSearch, link: Link, fixed: Collection[str]) -> list[Ordering]:
    """With the times of a second, private parent. The closest that it is never before comes first,
    since that implies most of the others."""

    def usual_days(one: Ordering) -> float:
        lower, upper = real[one.lower], real[one.upper]
        days = (
            one.upper_scale.to_local(upper.numbers)[0] - one.lower_scale.to_local(lower.numbers)[0]
        )
        return float(np.median(days[lower.present & upper.present]))

    if link.parent in real.graph.public:
        return []
    found = find_time_bounds(real, [Join.along(link)])
    free = (one for one in found if not any(key in fixed for key in one.subjects))
    return sorted(free, key=usual_days)


def adopt_gaps(search: Search, orderings: list[Ordering]) -> None:
    """From the anchor that gives the least spread. A time that lies between that anchor and the
    column is preferred, or the column would often be drawn before it, and short gaps be lost."""
    spreads = {(one.lower, one.upper): _gap_spread(search, one) for one in orderings}

    def cost(one: Ordering) -> float:
        earlier = (low for low, high in spreads if high == one.lower)
        is_between = one.upper_scale.is_instant and any((e, one.upper) in spreads for e in earlier)
        return spreads[one.lower, one.upper] * (BETWEEN_DISCOUNT if is_between else 1)

    close = [
        one
        for one in sorted(orderings, key=cost)
        if spreads[one.lower, one.upper] < MAX_GAP_SPREAD and search.keeps_values(*one.subjects)
    ]
    for one in close:
        gap, formula = _fit_gap(search, one), search.rewrites.get(one.upper)
        is_partial = isinstance(formula, Formula) and formula.has_rest and gap.scale.is_instant
        if is_partial and not gap.has_rest:  # It serves the rows that the formula leaves open.
            gap = gap.model_copy(update={"column": part_of(one.upper, "rest")})
        search.adopt(_with_fallback(search, gap, close))


def _with_fallback(search: Search, gap: Gap, close: list[Ordering]) -> Gap:
    """A ticket's last update follows its solution, and its opening if it is not solved. Both
    distances are learned as one part, so they must be of like sizes."""
    is_anchored = search.frame[gap.anchor].present
    for one in close if gap.has_rest else ():
        is_alike = (one.upper, one.lower_scale) == (gap.column, gap.anchor_scale)
        if is_alike and search.frame[one.lower].present.all():
            both = gap.model_copy(update={"fallback": one.lower, "has_rest": False})
            gaps = both.split(search.frame)[both.head]
            usual, others = gaps.present & is_anchored, gaps.present & ~is_anchored
            if not search.are_few(others) and (
                np.median(gaps.numbers[others]) <= np.quantile(gaps.numbers[usual], 0.95)
            ):
                return both
    return gap


def _ordered_in_trial(search: Search) -> Iterator[tuple[str, str]]:
    names = [n for n in search.scales if search.histograms[n].first_state >= MIN_LEVELS]
    if not names:
        return
    scales, trial = [search.scales[name] for name in names], search.trial(*names)
    amounts = np.stack(
        [
            np.where(values.present, values.numbers.astype(float) * float(scale.unit), np.nan)[:500]
            for values, scale in zip(trial.values(), scales, strict=True)
        ]
    )
    lowest, highest = np.fmin.reduce(amounts, 1), np.fmax.reduce(amounts, 1)
    for at, scale in enumerate(scales):
        # Two days cover a date's length and any zone; the proof is exact.
        slack = 2 * 86_400 if scale.is_instant else 1e-9 * np.abs(amounts[at])
        is_apart = highest[at] < lowest  # Then the ranges alone explain the order.
        broken = np.count_nonzero(amounts[at] - slack > amounts, axis=1)
        by_chance = np.count_nonzero(np.roll(amounts[at] - slack, 1) > amounts, axis=1)
        for other in np.flatnonzero(~is_apart & (broken <= 3 * _most_broken(scale) * by_chance)):
            is_given = {names[at], names[other]} <= search.given
            if other != at and scale.compares_with(scales[other]) and not is_given:
                yield names[at], names[other]


def _most_broken(scale: Scale) -> float:
    return MAX_BROKEN_DATES if scale.is_instant else MAX_BROKEN


def _both(search: Search, lower: str, upper: str) -> tuple[np.ndarray, np.ndarray]:
    low, high = search.frame[lower], search.frame[upper]
    is_whole = low.present.all() and high.present.all()
    rows = slice(None) if is_whole else low.present & high.present
    scales = search.scales
    return comparable(low.numbers[rows], scales[lower], high.numbers[rows], scales[upper])


def _prove(search: Search, lower: str, upper: str) -> Ordering | None:
    low, high = _both(search, lower, upper)
    apart, exceptions = np.flatnonzero(low < high), np.count_nonzero(low > high)
    if exceptions >= len(apart):
        return None
    # Ties are set aside: rows that are zero throughout would make any two scales seem to overlap.
    some = apart[:: len(apart) // MAX_SHUFFLED_ROWS + 1]
    broken = np.count_nonzero(low[some] > high[search.rng.permutation(some)])
    if broken < max(MIN_CHANCE_BREAKS, MIN_CHANCE_SHARE * len(some)):
        return None
    if exceptions > _most_broken(search.scales[lower]) * broken / len(some) * len(apart):
        return None
    ordering = Ordering(
        lower=lower,
        upper=upper,
        lower_scale=search.scales[lower],
        upper_scale=search.scales[upper],
        is_strict=True,
    )
    is_tied = ~ordering.holds(search.frame)
    ordering = ordering.model_copy(update={"is_strict": False})
    is_tied &= ordering.holds(search.frame)
    return ordering.model_copy(update={"is_strict": search.are_few(is_tied)})


def _is_implied(search: Search, ordering: Ordering, found: dict[tuple[str, str], Ordering]) -> bool:
    for middle in search.scales:
        steps = [found.get((ordering.lower, middle)), found.get((middle, ordering.upper))]
        if steps[0] and steps[1] and search.frame[middle].present.all():
            is_strict = steps[0].is_strict or steps[1].is_strict
            if search.scales[middle].measures != "date" and is_strict >= ordering.is_strict:
                return True
    return False


def _ordinary_rows(search: Search, ordering: Ordering) -> tuple[Values, Values]:
    lower, upper = search.frame[ordering.lower], search.frame[ordering.upper]
    rows = upper.present & ~np.isin(upper.numbers, sentinels(search, ordering.upper))
    return lower[rows & lower.present], upper[rows & lower.present]


def _gap_spread(search: Search, ordering: Ordering) -> float:
    """The spread of the gap as a share of the upper column's own; 1 where a gap cannot serve."""
    lower, upper = _ordinary_rows(search, ordering)
    is_mixed = (lower.numbers.dtype.kind == "f") != (upper.numbers.dtype.kind == "f")
    is_mostly_anchored = search.frame[ordering.lower].present.mean() >= 0.5
    if is_mixed or len(upper) < search.rows / 20 or not is_mostly_anchored:
        return 1.0
    low, high = comparable(lower.numbers, ordering.lower_scale, upper.numbers, ordering.upper_scale)
    gap, own = (np.ptp(np.quantile(x.astype(float), [0.25, 0.75])) for x in (high - low, high))
    # A gap blurs the column's own calendar and, with a rest, splits its tails between two parts.
    # That is worth it only for short gaps, which two columns drawn apart would lose.
    has_rest = not search.frame[ordering.lower].present.all()
    if has_rest and np.quantile((high - low).astype(float), 0.05) > gap:
        return 1.0
    return float(gap / own) if own else 1.0


def _fit_gap(search: Search, ordering: Ordering) -> Gap:
    lower, upper = _ordinary_rows(search, ordering)
    scale, anchor_scale = ordering.upper_scale, ordering.lower_scale
    in_days = "date" in (scale.measures, anchor_scale.measures)
    if scale.is_instant and not in_days:
        days = scale.to_local(upper.numbers)[0] - anchor_scale.to_local(lower.numbers)[0]
        low, high = comparable(lower.numbers, anchor_scale, upper.numbers, scale)
        # A time of day of its own would never be the anchor's, as an untouched row's update is.
        in_days = bool(np.median(days) >= 1 and np.mean(low == high) < MIN_TIED_SHARE)
    is_float = upper.numbers.dtype.kind == "f"
    step = 0 if is_float else int(np.gcd.reduce(upper.numbers - upper.numbers[0]))
    return Gap(
        column=ordering.upper,
        scale=scale,
        sentinels=sentinels(search, ordering.upper),
        anchor=ordering.lower,
        anchor_scale=anchor_scale,
        in_days=in_days,
        step=step,
        phase=int(upper.numbers[0] % step) if step else 0,
        has_rest=not search.frame[ordering.lower].present.all(),
    )
