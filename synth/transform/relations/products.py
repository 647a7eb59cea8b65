"""A column that is a product of others, such as a total of quantity, price and discount."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.storage.stored import Stored
from synth.transform.relations.base import Formula, shown
from synth.transform.relations.scale import Scale

# How a column enters a product, by the words for it. In a rate, a blank counts as 0.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "* {}": lambda x: x,
    "/ {}": lambda x: 1 / x,
    "* (1 - {})": lambda x: 1 - x,
    "* (1 + {})": lambda x: 1 + x,
    "* (1 - {} / 100)": lambda x: 1 - x / 100,
    "* (1 + {} / 100)": lambda x: 1 + x / 100,
}
PLAIN, INVERSE, *RATES = SHAPES
# How far a float may miss the exact result, in steps.
_NOISE = 1e-6
# "float" rounds the float as it stands, so that its error decides each tie, as in most programs.
ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "float": np.rint,
    "half up": lambda x: np.trunc(x + np.sign(x) * (0.5 + _NOISE)),
    "half even": lambda x: np.rint(x.round(6)),
    "down": lambda x: np.trunc(x + np.sign(x) * _NOISE),
    "up": lambda x: np.sign(x) * np.ceil(np.abs(x) - _NOISE),
}
# What an unrounded result may be off by, as a share of its size: a few float32 digits.
SLACK = 1e-6


class Factor(Stored):
    source: str
    scale: Scale
    shape: str = PLAIN

    def of(self, frame: Frame) -> np.ndarray:
        """NaN in the rows where it has no value."""
        values = frame[self.source]
        with np.errstate(all="ignore"):
            shaped = SHAPES[self.shape](self.scale.amounts(values.numbers))
        return np.where(
            (values.present | (self.shape in RATES)) & np.isfinite(shaped), shaped, np.nan
        )


class Product(Formula):
    """product(factors) * constant + sign * addend, rounded to `step` ticks (0: not rounded)."""

    kind: Literal["product"] = "product"
    factors: list[Factor]
    constant: float = 1.0
    addend: Factor | None = None
    sign: int = 1
    scale: Scale
    step: int
    rounding: str = "float"

    def amounts(self, frame: Frame) -> np.ndarray:
        """The result before rounding, in the column's own units."""
        with np.errstate(all="ignore"):
            result = np.prod([factor.of(frame) for factor in self.factors], axis=0) * self.constant
        return result + self.sign * np.nan_to_num(self.addend.of(frame)) if self.addend else result

    def compute(self, frame: Frame) -> Values:
        steps = self._steps(frame)
        is_open = ~(np.abs(steps) < (2**53 / self.step if self.step else np.inf))
        numbers = np.where(is_open, 0.0, steps)
        if self.step:
            numbers = ROUNDINGS[self.rounding](numbers).astype(np.int64) * self.step
        return Values.of(numbers).marked(is_open, State.UNUSED)

    def agrees(self, computed: Values, actual: Values, frame: Frame) -> np.ndarray:
        """A tie may have been rounded either way."""
        if self.rounding in ("down", "up"):
            return computed.equals(actual)
        steps = self._steps(frame)
        leeway = 0.5 + _NOISE if self.step else SLACK * np.abs(steps)
        return actual.present & (np.abs(steps - actual.numbers / (self.step or 1)) <= leeway)

    def words(self) -> str:
        terms = [factor.shape.format(shown(factor.source)) for factor in self.factors]
        terms += ["* a constant"] * (self.constant != 1)
        if self.addend:
            terms.append(f"{'+' if self.sign > 0 else '-'} {shown(self.addend.source)}")
        return f"{shown(self.column)} = " + " ".join(["1", *terms]).removeprefix("1 * ")

    def _steps(self, frame: Frame) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.amounts(frame) * float(1 / self.scale.unit / (self.step or 1))
