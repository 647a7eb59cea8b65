"""One column that never exceeds another, and a column learned as its distance from another."""

from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, Values
from synth.storage.stored import Stored
from synth.transform.relations.base import part_of, shown
from synth.transform.relations.calendar import TimeSplit
from synth.transform.relations.scale import Scale, comparable, times


class Ordering(Stored):
    kind: Literal["ordering"] = "ordering"
    lower: str
    upper: str
    lower_scale: Scale
    upper_scale: Scale
    is_strict: bool

    def holds(self, frame: Frame) -> np.ndarray:
        lower, upper = frame[self.lower], frame[self.upper]
        low, high = comparable(lower.numbers, self.lower_scale, upper.numbers, self.upper_scale)
        return ~(lower.present & upper.present) | (low < high if self.is_strict else low <= high)

    def describe(self) -> str:
        return f"{shown(self.lower)} {'<' if self.is_strict else '<='} {shown(self.upper)}"


class Gap(TimeSplit):
    """A column that closely follows `anchor`, learned as the distance between them.

    Bins of the column itself would be wider than that distance, and so would lose it. `in_days`
    counts whole days and keeps the column's own time of day. Otherwise the distance is counted
    from the anchor rounded down to the column's grid, `phase` plus a multiple of `step`.
    """

    kind: Literal["gap"] = "gap"
    anchor: str
    anchor_scale: Scale
    in_days: bool
    step: int
    phase: int

    @property
    def inputs(self) -> list[str]:
        parts = ["gap", "clock"] if self.in_days else ["gap"]
        return [self.anchor] + [part_of(self.column, part) for part in parts]

    def split(self, frame: Frame) -> dict[str, Values]:
        own = frame[self.column]
        position, *clock = self.scale.to_local(own.numbers) if self.in_days else [own.numbers]
        return self._as_parts(self.inputs[1:], [position - self._origin(frame), *clock], own)

    def join(self, frame: Frame) -> Values:
        gap, *clock = (frame[key] for key in self.inputs[1:])
        numbers = self._origin(frame) + gap.numbers
        if clock:
            numbers = self.scale.from_local(numbers, clock[0].numbers)
        is_valid = np.logical_and.reduce([frame[key].present for key in self.inputs])
        return self._as_column(numbers, is_valid, gap)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        only = None if allowed.has_numbers else frozenset[int | float]()
        return {self.inputs[1]: Allowed(only=only, states=self._head_states(allowed))}

    def _origin(self, frame: Frame) -> np.ndarray:
        numbers = frame[self.anchor].numbers
        if self.in_days:
            return self.anchor_scale.to_local(numbers)[0]
        ratio = self.anchor_scale.unit / self.scale.unit
        if not self.step:
            return numbers * float(ratio)
        ticks = times(numbers, ratio.numerator) // ratio.denominator
        return ticks - (ticks - self.phase) % self.step
