"""A column that is learned as its distance from another."""

from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.constraints.base import Split
from synth.context.keys import part_of
from synth.encoding.scale import Scale, times


class Gap(Split):
    """A column that closely follows `anchor`, learned as the distance between them.

    Bins of the column itself would be wider than that distance, and so would lose it. `in_days`
    counts whole days and keeps the column's own time of day. Otherwise the distance is counted
    from the anchor rounded down to the column's grid, `phase` plus a multiple of `step`.
    The rows that have no anchor count from the `fallback`, or with `has_rest` learn the column.
    """

    kind: Literal["gap"] = "gap"
    anchor: str
    anchor_scale: Scale
    in_days: bool
    step: int
    phase: int
    has_rest: bool = False
    fallback: str | None = None

    @property
    def inputs(self) -> list[str]:
        anchors = filter(None, [self.anchor, self.fallback])
        return [*anchors, *self._parts] + [self._rest] * self.has_rest

    @property
    def _parts(self) -> list[str]:
        return [part_of(self.column, part) for part in ["gap"] + ["clock"] * self.in_days]

    @property
    def _rest(self) -> str:
        return part_of(self.column, "rest")

    def split(self, frame: Frame) -> dict[str, Values]:
        own = frame[self.column]
        position, *clock = self.scale.to_local(own.numbers) if self.in_days else [own.numbers]
        parts = self._as_parts(self._parts, [position - self._origin(frame), *clock], own)
        if not self.has_rest:
            return parts
        is_anchored = frame[self.anchor].present
        parts = {key: part.marked(~is_anchored, State.UNUSED) for key, part in parts.items()}
        return parts | {self._rest: own.marked(is_anchored, State.UNUSED)}

    def join(self, frame: Frame) -> Values:
        gap, *clock = (frame[key] for key in self._parts)
        numbers = self._origin(frame) + gap.numbers
        if clock:
            numbers = self.scale.from_local(numbers, clock[0].numbers)
        is_valid = np.logical_and.reduce([v.present for v in (self._base(frame), gap, *clock)])
        own = self._as_column(numbers, is_valid, gap)
        return (
            own.replaced(~frame[self.anchor].present, frame[self._rest]) if self.has_rest else own
        )

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        only = None if allowed.has_numbers else frozenset[int | float]()
        head = {self.head: Allowed(only=only, states=self._head_states(allowed))}
        return head | ({self._rest: allowed} if self.has_rest else {})

    def _base(self, frame: Frame) -> Values:
        own = frame[self.anchor]
        return own.replaced(~own.present, frame[self.fallback]) if self.fallback else own

    def _origin(self, frame: Frame) -> np.ndarray:
        numbers = self._base(frame).numbers
        if self.in_days:
            return self.anchor_scale.to_local(numbers)[0]
        ratio = self.anchor_scale.unit / self.scale.unit
        if not self.step:
            return numbers * float(ratio)
        ticks = times(numbers, ratio.numerator) // ratio.denominator
        return ticks - (ticks - self.phase) % self.step
