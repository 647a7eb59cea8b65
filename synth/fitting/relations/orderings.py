"""Find columns that hardly ever exceed another although their ranges overlap."""

from collections.abc import Iterator

import numpy as np

from synth.columns.values import Values
from synth.fitting.relations.calendar import sentinels
from synth.fitting.relations.exceptions import Losses
from synth.fitting.relations.survey import LEAST_CHANCE_BREAKS, Survey
from synth.transform.relations.orderings import Gap, Ordering
from synth.transform.relations.scale import Scale, comparable

LEAST_LEVELS = 8
# An ordering counts if unrelated columns would break it in this share of rows.
LEAST_CHANCE_SHARE = 0.01
# A column is learned as a gap if the gap's spread is below this share of its own.
MOST_GAP_SPREAD = 0.15
# The order may be broken in this share of the rows in which unrelated columns would break it.
MOST_BROKEN = 0.02
# Dates that follow each other are more plainly meant to, so more may be out of order.
MOST_BROKEN_DATES = 0.1
MOST_ORDERINGS = 200
MOST_DROPPED = 0.01
MOST_SHUFFLED_ROWS = 50_000


def find_orderings(survey: Survey) -> None:
    found: dict[tuple[str, str], Ordering] = {}
    loose, losses = [], Losses(survey)
    for pair in _ordered_in_trial(survey):
        if len(found) < MOST_ORDERINGS and (ordering := _prove(survey, *pair)):
            is_broken = ~ordering.holds(survey.frame)
            if survey.are_few(is_broken):
                found[pair] = ordering
            elif ordering.upper_scale.is_instant:
                # A gap keeps the exceptions at their rate. Without one they can only be dropped.
                if _gap_spread(survey, ordering) < MOST_GAP_SPREAD:
                    loose.append(ordering)
                elif is_broken.mean() <= MOST_DROPPED and losses.bear(is_broken):
                    found[pair] = ordering
    direct = [ordering for ordering in found.values() if not _is_implied(survey, ordering, found)]
    survey.constraints += direct
    adopt_gaps(survey, direct + loose)


def adopt_gaps(survey: Survey, orderings: list[Ordering]) -> None:
    spreads = [(_gap_spread(survey, ordering), ordering) for ordering in orderings]
    for spread, ordering in sorted(spreads, key=lambda pair: pair[0]):
        if spread < MOST_GAP_SPREAD and survey.keeps_values(ordering.lower, ordering.upper):
            survey.adopt(_fit_gap(survey, ordering))


def _ordered_in_trial(survey: Survey) -> Iterator[tuple[str, str]]:
    names = [n for n in survey.scales if survey.histograms[n].first_state >= LEAST_LEVELS]
    if not names:
        return
    scales, trial = [survey.scales[name] for name in names], survey.trial(*names)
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
            is_given = {names[at], names[other]} <= survey.given
            if other != at and scale.compares_with(scales[other]) and not is_given:
                yield names[at], names[other]


def _most_broken(scale: Scale) -> float:
    return MOST_BROKEN_DATES if scale.is_instant else MOST_BROKEN


def _both(survey: Survey, lower: str, upper: str) -> tuple[np.ndarray, np.ndarray]:
    low, high = survey.frame[lower], survey.frame[upper]
    is_whole = low.present.all() and high.present.all()
    rows = slice(None) if is_whole else low.present & high.present
    scales = survey.scales
    return comparable(low.numbers[rows], scales[lower], high.numbers[rows], scales[upper])


def _prove(survey: Survey, lower: str, upper: str) -> Ordering | None:
    low, high = _both(survey, lower, upper)
    apart, exceptions = np.flatnonzero(low < high), np.count_nonzero(low > high)
    if exceptions >= len(apart):
        return None
    # Ties are set aside: rows that are zero throughout would make any two scales seem to overlap.
    some = apart[:: len(apart) // MOST_SHUFFLED_ROWS + 1]
    broken = np.count_nonzero(low[some] > high[survey.rng.permutation(some)])
    if broken < max(LEAST_CHANCE_BREAKS, LEAST_CHANCE_SHARE * len(some)):
        return None
    if exceptions > _most_broken(survey.scales[lower]) * broken / len(some) * len(apart):
        return None
    ordering = Ordering(
        lower=lower,
        upper=upper,
        lower_scale=survey.scales[lower],
        upper_scale=survey.scales[upper],
        is_strict=True,
    )
    is_tied = ~ordering.holds(survey.frame)
    ordering = ordering.model_copy(update={"is_strict": False})
    is_tied &= ordering.holds(survey.frame)
    return ordering.model_copy(update={"is_strict": survey.are_few(is_tied)})


def _is_implied(survey: Survey, ordering: Ordering, found: dict[tuple[str, str], Ordering]) -> bool:
    for middle in survey.scales:
        steps = [found.get((ordering.lower, middle)), found.get((middle, ordering.upper))]
        if steps[0] and steps[1] and survey.frame[middle].present.all():
            is_strict = steps[0].is_strict or steps[1].is_strict
            if survey.scales[middle].measures != "date" and is_strict >= ordering.is_strict:
                return True
    return False


def _ordinary_rows(survey: Survey, ordering: Ordering) -> tuple[Values, Values]:
    lower, upper = survey.frame[ordering.lower], survey.frame[ordering.upper]
    rows = upper.present & ~np.isin(upper.numbers, sentinels(survey, ordering.upper))
    return lower[rows], upper[rows]


def _gap_spread(survey: Survey, ordering: Ordering) -> float:
    """The spread of the gap as a share of the upper column's own; 1 where a gap cannot serve."""
    lower, upper = _ordinary_rows(survey, ordering)
    is_mixed = (lower.numbers.dtype.kind == "f") != (upper.numbers.dtype.kind == "f")
    if is_mixed or len(upper) < survey.rows / 20 or not lower.present.all():
        return 1.0
    low, high = comparable(lower.numbers, ordering.lower_scale, upper.numbers, ordering.upper_scale)
    gap, own = (np.ptp(np.quantile(x.astype(float), [0.25, 0.75])) for x in (high - low, high))
    return float(gap / own) if own else 1.0


def _fit_gap(survey: Survey, ordering: Ordering) -> Gap:
    lower, upper = _ordinary_rows(survey, ordering)
    scale, anchor_scale = ordering.upper_scale, ordering.lower_scale
    in_days = "date" in (scale.measures, anchor_scale.measures)
    if scale.is_instant and not in_days:
        days = scale.to_local(upper.numbers)[0] - anchor_scale.to_local(lower.numbers)[0]
        in_days = bool(np.median(days) >= 1)
    is_float = upper.numbers.dtype.kind == "f"
    step = 0 if is_float else int(np.gcd.reduce(upper.numbers - upper.numbers[0]))
    return Gap(
        column=ordering.upper,
        scale=scale,
        sentinels=sentinels(survey, ordering.upper),
        anchor=ordering.lower,
        anchor_scale=anchor_scale,
        in_days=in_days,
        step=step,
        phase=int(upper.numbers[0] % step) if step else 0,
    )
