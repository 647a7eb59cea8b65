"""Find a product's constant factor, and how its result was rounded."""

from collections.abc import Iterator

import numpy as np

from synth.columns.values import Frame, State
from synth.transform.relations.products import ROUNDINGS, Product

MOST_DIGITS = 17
# Where the exact result may lie about a rounded one, in steps away from zero.
_EXACT_RESULTS = ((-0.5, 0.5), (0, 1), (-1, 0))
_FLOAT_NOISE = 1e-7


def fit_constant(guess: Product, frame: Frame) -> Product | None:
    """The product with the simplest constant and the rounding that give most rows exactly."""
    ways = [
        guess.model_copy(update={"constant": constant, "rounding": rounding})
        for constant in dict.fromkeys([1.0] if guess.addend else _constants(guess, frame))
        for rounding in (ROUNDINGS if guess.step else [guess.rounding])
    ]
    return min(ways, key=lambda one: _misses(one, frame), default=None)


def _misses(product: Product, frame: Frame) -> tuple[int, int]:
    """The rows that it gets wrong, and the same with the ties that it rounds the other way."""
    values, computed = frame[product.column], product.compute(frame)
    is_told = values.present & (computed.states != State.UNUSED)
    wrong = is_told & ~product.agrees(computed, values, frame)
    return int(wrong.sum()), int((is_told & ~computed.equals(values)).sum())


def _constants(guess: Product, frame: Frame) -> Iterator[float]:
    """Each row allows an interval of constants. For each way to round, where most overlap."""
    results, bare = guess.scale.amounts(frame[guess.column].numbers), guess.amounts(frame)
    rows = np.isfinite(bare) & (bare != 0) & (results != 0)
    if not rows.any():
        return
    results, bare, step = results[rows], bare[rows], guess.step * float(guess.scale.unit)
    sign = 1 if np.mean((results > 0) == (bare > 0)) >= 0.5 else -1
    noise = 1e-6 * step if step else _FLOAT_NOISE * np.abs(results)
    for below, above in _EXACT_RESULTS:
        lows = np.sort((np.abs(results) + below * step - noise) / np.abs(bare))
        highs = np.sort((np.abs(results) + above * step + noise) / np.abs(bare))
        ended = np.searchsorted(highs, lows)
        best = np.argmax(np.arange(len(lows)) - ended)
        if 0 < lows[best] < np.inf:
            yield sign * _simplest(float(lows[best]), float(highs[ended[best]]))


def _simplest(low: float, high: float) -> float:
    """The number between them that has, or whose inverse has, the fewest digits."""
    middle = low / 2 + high / 2
    for digits in range(1, MOST_DIGITS):
        for number in (float(f"{middle:.{digits}g}"), 1 / float(f"{1 / middle:.{digits}g}")):
            if low <= number <= high:
                return number
    return middle
