"""Whole numbers that are certainly not real values, known without storing any real value."""

import math
from dataclasses import dataclass

import numpy as np

from synth.stored import Numbers, Stored

MOST_RESIDUES = 20_000
MOST_UNIQUE_ROWS = 2**31


@dataclass(frozen=True)
class Slot:
    """Rows [start, start + count) of a sample of `total`. `salt` is shared by the whole sample."""

    start: int
    count: int
    total: int
    salt: int


class Pool(Stored):
    """The numbers low + k * modulus + r, for k below `rounds` and r among `residues`."""

    low: int
    modulus: int
    rounds: int
    residues: Numbers

    @property
    def capacity(self) -> int:
        return min(self.rounds * len(self.residues), 2**62)

    def unique(self, slot: Slot) -> np.ndarray:
        """Each row number has its own value, so blocks drawn apart never repeat one."""
        size = min(self.capacity, MOST_UNIQUE_ROWS)
        rng = np.random.default_rng(slot.salt)
        factor = int(size * rng.uniform(0.3, 0.7))
        while math.gcd(factor, size) != 1:
            factor += 1
        rows = np.arange(slot.start, slot.start + slot.count)
        places = (rows * factor + int(rng.integers(size))) % size
        stride = self.capacity // size
        return self._numbers(places * stride + (places * factor) % stride)

    def any(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._numbers(rng.integers(self.capacity, size=count))

    def _numbers(self, places: np.ndarray) -> np.ndarray:
        rounds, which = np.divmod(places, len(self.residues))
        return self.low + rounds * self.modulus + self.residues[which]


def free_pools(real: np.ndarray, low: int, high: int) -> list[Pool]:
    """Pools within [low, high) that hold none of `real`.

    One is the residue classes that no real value falls in. The modulus leaves about one class in
    twenty empty, so the pool says next to nothing of who is there. The other lies above a round
    number that is past them all, for values in sequence, which fill every class.
    """
    real = real[(real >= low) & (real < high)].astype(np.int64)
    if not len(real):
        return [_interval(low, high)] if low < high else []
    modulus = len(real) // 90 * 30 + 31  # Shares no factor with round strides.
    empty = np.flatnonzero(np.bincount((real - low) % modulus, minlength=modulus) == 0)
    rounds = (high - low) // modulus
    classes = Pool(low=low, modulus=modulus, rounds=rounds, residues=empty[:MOST_RESIDUES])
    coarse = 10 ** max(len(str(real.max())) - 2, 0)
    above = _interval((int(real.max()) // coarse + 1) * coarse, high)
    return [pool for pool in (classes, above) if pool.capacity > 0]


def _interval(low: int, high: int) -> Pool:
    return Pool(low=low, modulus=1, rounds=max(high - low, 0), residues=np.zeros(1, int))
