"""Moves drawn whole numbers off the real ones, for a column that may hold ids."""

import numpy as np

from synth.columns.values import Values
from synth.encoding.histogram import nearest
from synth.storage.stored import Numbers, Stored


class Avoidance(Stored):
    """No real value is `low + step * k` for a k that leaves one of `residues` by `modulus`.

    That stores no real value. `kept` are those that enough people share, such as zero.
    """

    low: int
    high: int
    step: int
    modulus: int
    residues: Numbers
    kept: Numbers

    def moved(self, values: Values) -> Values:
        """Each at the nearest free number from `low` to `high`. A second move changes nothing."""
        rounds, place = np.divmod((values.numbers - self.low) // self.step, self.modulus)
        around = np.concatenate([self.residues + turn * self.modulus for turn in (-1, 0, 1)])
        points = rounds * self.modulus + around[nearest(around, place)]
        rounds, place = divmod((self.high - self.low) // self.step, self.modulus)
        last = rounds * self.modulus + around[around <= place][-1]
        free = self.low + self.step * points.clip(self.residues[0], max(last, self.residues[0]))
        is_moved = values.present & ~np.isin(values.numbers, self.kept)
        return Values(np.where(is_moved, free, values.numbers), values.states)
