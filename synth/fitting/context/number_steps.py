"""Find the numbers that move little from row to row, and the simplest way to tell their steps."""

from itertools import product

import numpy as np

from synth.columns.values import Values
from synth.constraints.joined_search import MIN_FAMILIES
from synth.context.number_steps import LOG_TICKS, NumberStep
from synth.fitted.table import FittedTable
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.repeats import MAX_KIND_TOKENS
from synth.fitting.context.steps import MAX_SPREAD, has_sentinels, keeps_direction, spread

WEIGHTS = (1.0, 0.3, 0.0)
# The more the last row weighs, the further errors carry a history off. So it must gain this much.
DRIFT_PRICE = 0.3
MAX_ROWS, MAX_PLACES = 20_000, 200
# Floats hold whole numbers exactly up to here, with room for a step.
MAX_SIZE = 2**50
# Only a step from the last value can repeat it, so no other is tried past this share of repeats.
MAX_REPEATS = 0.2
# Steps may miss the column's frequent values, such as a price list's, in this share of rows.
MAX_MISSED = 0.1


def find_number_steps(real: RealRows, fitted: FittedTable) -> list[NumberStep]:
    """`fitted` has the constraints across rows, and the steps in time."""
    taken = fitted.worked_out | {step.column for step in fitted.steps}
    taken |= {copy.column for copy in fitted.usual_copies}
    found = [
        _best_step(real, column, keeps_direction(fitted, column))
        for column in real.numbers
        if column not in taken and _can_step(real, column)
    ]
    return [step for step in found if step]


def _can_step(real: RealRows, column: str) -> bool:
    own, fitted = real.frame[column], real.fitted
    return (
        fitted.is_free(column)
        and fitted.support(column).first_state > MAX_KIND_TOKENS
        and real.are_many(own.present & real.before(column).present, MIN_FAMILIES)
        and np.abs(own.numbers).max() < MAX_SIZE
        and not has_sentinels(real, column)
    )


def _best_step(real: RealRows, column: str, is_needed: bool) -> NumberStep | None:
    rows = np.flatnonzero(real.places < MAX_PLACES)[:MAX_ROWS]
    own, places = real.frame[column][rows], real.places[rows]
    is_repeat = own.present & (own.numbers != 0) & own.equals(real.before(column)[rows])
    is_sticky = is_repeat.sum() > MAX_REPEATS * (own.present & (places > 0)).sum()
    weights = WEIGHTS[:1] if is_needed or is_sticky else WEIGHTS
    ways = (False, True) if real.frame[column].numbers.min() >= 0 else (False,)
    is_whole = own.numbers.dtype.kind == "i"
    costs: list[tuple[float, int, NumberStep]] = []
    for weight, is_relative in product(weights, ways):
        step = NumberStep(column=column, weight=weight, is_relative=is_relative, is_whole=is_whole)
        base = step.bases(own, places)
        moved = own.present & (own.numbers != 0) & ~np.isnan(base) & ~(is_repeat & is_sticky)
        if moved.sum() >= MIN_FAMILIES:
            cost, share = _cost(step, own[moved], base[moved])
            if is_needed or (share < MAX_SPREAD and _keeps_values(real, step, own, base, moved)):
                costs.append((cost * (1 + DRIFT_PRICE * weight**0.5), len(costs), step))
    return min(costs)[-1] if costs else None


def _cost(step: NumberStep, own: Values, base: np.ndarray) -> tuple[float, float]:
    """The steps' spread in the column's units, and as a share of the values' own spread."""
    steps, numbers = spread(step.split(own, base).numbers), own.numbers.astype(float)
    if not step.is_relative:
        return steps, steps / (spread(numbers) or 1)
    logs = np.log(numbers)
    return steps / LOG_TICKS * np.exp(logs.mean()), steps / LOG_TICKS / (spread(logs) or 1)


def _keeps_values(
    real: RealRows, step: NumberStep, own: Values, base: np.ndarray, moved: np.ndarray
) -> bool:
    """Whether other rows' steps lead to the frequent values about as often as a row's own do."""
    own, base, frequent = own[moved], base[moved], real.supports[step.column].exact
    others = np.roll(np.arange(len(own)), len(own) // 2)
    tried = step.join(step.split(own, base)[others], base)
    inside = real.fitted.is_within(step.column, tried)
    hits, tried_hits = (np.isin(one.numbers[inside], frequent).sum() for one in (own, tried))
    return bool(hits - tried_hits <= MAX_MISSED * inside.sum())
