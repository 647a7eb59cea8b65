"""Another table's column, read in the terms of one of this table's."""

from typing import Self

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.context.steps import ContextTime
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Columns
from synth.encoding.scale import Scale, scales_of
from synth.storage.stored import Numbers, Stored


class Counterpart(Stored):
    """`levels` has this table's number for each of the other's categories, or -1. `scales` are the
    other's and this table's, for times that are counted differently."""

    key: str
    levels: Numbers | None = None
    scales: tuple[Scale, Scale] | None = None

    @classmethod
    def of(cls, key: str, theirs: tuple[Columns, str], ours: tuple[Columns, str]) -> Self | None:
        """None if the two columns cannot hold the same values."""
        if any(name in columns.fakers for columns, name in (theirs, ours)):
            return None
        other, own = (columns.formats[name] for columns, name in (theirs, ours))
        if isinstance(other, CategoryFormat) and isinstance(own, CategoryFormat):
            numbers = {level: at for at, level in enumerate(own.levels)}
            levels = np.array([numbers.get(level, -1) for level in other.levels], np.int64)
            return cls(key=key, levels=levels) if (levels >= 0).any() else None
        first, second = (scales_of(columns).get(name) for columns, name in (theirs, ours))
        if first and second and first != second and first.is_instant and second.is_instant:
            return cls(key=key, scales=(first, second))
        return cls(key=key) if first and first == second else None

    def read(self, frame: Frame) -> Values:
        """UNUSED where there is no value, or none that this table has."""
        values = frame[self.key]
        if self.scales:
            time = ContextTime(key=self.key, scale=self.scales[0])
            values = time.in_ticks_of(self.scales[1], frame)
        if self.levels is not None:
            numbers = self.levels[values.numbers]
            values = Values(numbers, values.states).marked(numbers < 0, State.UNUSED)
        return values.marked(~values.present, State.UNUSED)
