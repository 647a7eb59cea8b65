"""Dates and times as keys."""

from typing import Literal, Self

import numpy as np
import pyarrow as pa

from synth.fakers.pool import Slot, no_room
from synth.storage.stored import Stored

DAY = 86_400
_END = np.datetime64("9999", "s").astype(np.int64)


class Moments(Stored):
    """A run of days, or of minutes, from a New Year after the real ones. Both are in seconds."""

    kind: Literal["moments"] = "moments"
    name: str
    start: int
    step: int

    @classmethod
    def after(cls, name: str, real: pa.Array) -> Self:
        """A date that stands for never, such as 9999-12-31, is not counted."""
        moments = real.to_numpy(zero_copy_only=False).astype("datetime64[s]")
        years = moments.astype("datetime64[Y]")
        year = years[years < np.datetime64("9000")].max(initial=np.datetime64("1969")) + 1
        step = 60 if (moments.astype(np.int64) % DAY).any() else DAY
        return cls(name=name, start=int(year.astype("datetime64[s]").astype(np.int64)), step=step)

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        if self.start + self.step * slot.total > _END:
            raise no_room(self.name, slot)
        seconds = self.start + self.step * np.arange(slot.start, slot.start + slot.count)
        return pa.array(seconds, pa.timestamp("s"))
