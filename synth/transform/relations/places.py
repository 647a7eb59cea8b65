"""A number that keeps close to its group, such as a latitude to its district."""

from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, Values
from synth.storage.stored import Numbers
from synth.transform.histogram import nearest
from synth.transform.relations.base import part_of, shown
from synth.transform.relations.calendar import TimeSplit
from synth.transform.relations.cells import WRITTEN_STATES


class Placed(TimeSplit):
    """Learned as its place, from 0 to 1, in its group's interval.

    Bins of the column itself would be wider than a group. Group `keys[i]` has the interval from
    `lows[i]` to `highs[i]`, and one more interval at the end serves every other row. The values
    lie on a grid of `phase` plus a multiple of `step`, or on none if that is 0.
    """

    kind: Literal["placed"] = "placed"
    source: str
    keys: Numbers
    lows: Numbers
    highs: Numbers
    step: int
    phase: int

    @property
    def inputs(self) -> list[str]:
        return [self.source, part_of(self.column, "place")]

    def places(self, frame: Frame) -> np.ndarray:
        """Below 0 or above 1 outside the interval."""
        low, high = self._intervals(frame)
        return (frame[self.column].numbers - low) / (high - low)

    def split(self, frame: Frame) -> dict[str, Values]:
        # A group's outermost values are mirrored into its interval, as clipping would pile them up.
        mirrored = np.abs((self.places(frame) + 1) % 2 - 1)
        return self._as_parts(self.inputs[1:], [mirrored], frame[self.column])

    def join(self, frame: Frame) -> Values:
        place, (low, high) = frame[self.head], self._intervals(frame)
        numbers = low + place.numbers * (high - low)
        if self.step:
            steps = np.rint((numbers - self.phase) / self.step).astype(np.int64)
            numbers = self.phase + steps * self.step
        return self._as_column(numbers, place.present, place)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        states = self._head_states(allowed)
        if not allowed.has_numbers:
            return {self.head: Allowed.just(*states)}
        is_apart = (self.highs + self.step < allowed.low) | (self.lows - self.step > allowed.high)
        apart = frozenset([] if states else self.keys[is_apart[:-1]].tolist())
        return {
            self.head: Allowed(states=states),
            self.source: Allowed(excluded=apart, states=WRITTEN_STATES),
        }

    def describe(self) -> str:
        return f"{shown(self.column)} keeps to the range of its {shown(self.source)}"

    def _intervals(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        source = frame[self.source]
        at = nearest(self.keys, source.numbers)
        at = np.where(source.present & (self.keys[at] == source.numbers), at, len(self.keys))
        return self.lows[at], self.highs[at]
