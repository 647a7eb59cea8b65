"""Pools of whole numbers that hold no real value, and draws from them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from synth.errors import InputError
from synth.storage.stored import Numbers, Stored

MAX_UNIQUE_ROWS = 2**31
ROOM_FOR_REPEATS = 500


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
        size = min(self.capacity, MAX_UNIQUE_ROWS)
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


def first_with_room(pools: list[Pool], name: str, slot: Slot) -> int:
    for at, pool in enumerate(pools):
        if min(pool.capacity, MAX_UNIQUE_ROWS) >= slot.total:
            return at
    raise no_room(name, slot)


def no_room(name: str, slot: Slot) -> InputError:
    return InputError(
        f"Column {name!r} has no room in its type for {slot.total:,} fresh values. "
        "Ask for fewer rows, or widen its type in the source."
    )


class PoolDraws(Stored):
    """A maker of values that each spell a number from the first of `pools` that is large enough."""

    name: str
    is_unique: bool
    pools: list[Pool]

    def numbers(self, slot: Slot, rng: np.random.Generator) -> np.ndarray:
        pools = self.pools
        if self.is_unique:
            return pools[first_with_room(pools, self.name, slot)].unique(slot)
        largest = max((pool.capacity for pool in pools), default=1)
        enough = replace(slot, total=min(slot.total, largest, ROOM_FOR_REPEATS))
        return pools[first_with_room(pools, self.name, enough)].any(slot.count, rng)
