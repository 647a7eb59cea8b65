"""Whole numbers that are certainly not real values, known without storing any real value."""

import math
from dataclasses import dataclass, replace

import numpy as np

from synth.errors import InputError
from synth.stored import Numbers, Stored

MOST_RESIDUES = 20_000
MOST_UNIQUE_ROWS = 2**31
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

    One is `free_classes`. The other lies above a round number that is past them all, for values
    in sequence, which fill every class.
    """
    real = real[(real >= low) & (real < high)].astype(np.int64)
    if not len(real):
        return [_interval(low, high)] if low < high else []
    coarse = 10 ** max(len(str(real.max())) - 2, 0)
    above = _interval((int(real.max()) // coarse + 1) * coarse, high)
    return [pool for pool in (free_classes(real, low, high), above) if pool.capacity > 0]


def free_classes(real: np.ndarray, low: int, high: int) -> Pool:
    """The residue classes that no real value falls in.

    The modulus leaves about one class in twenty empty, so the pool says next to nothing of who is
    there.
    """
    modulus = len(real) // 90 * 30 + 31  # Shares no factor with round strides.
    while not len(empty := _empty_classes(real - low, modulus)):
        modulus += 30 * (modulus // 300 + 1)
    rounds = (high - low) // modulus
    return Pool(low=low, modulus=modulus, rounds=rounds, residues=empty[:MOST_RESIDUES])


def growing_pools(real: np.ndarray, digits: int, limit: int) -> list[Pool]:
    """Free numbers below `limit`: first those of so many digits, then ever longer ones."""
    spans = [(10 ** (each - 1), min(10**each, limit)) for each in range(digits, 20)]
    return [pool for low, high in spans if low < high for pool in free_pools(real, low, high)]


def first_with_room(pools: list[Pool], name: str, slot: Slot) -> int:
    for at, pool in enumerate(pools):
        if min(pool.capacity, MOST_UNIQUE_ROWS) >= slot.total:
            return at
    raise no_room(name, slot)


def no_room(name: str, slot: Slot) -> InputError:
    return InputError(
        f"Column {name!r} has no room in its type for {slot.total:,} fresh values. "
        "Ask for fewer rows, or widen its type in the source."
    )


def draw(
    pools: list[Pool], name: str, slot: Slot, rng: np.random.Generator, is_unique: bool
) -> np.ndarray:
    """The slot's numbers, from the first pool that is large enough."""
    if is_unique:
        return pools[first_with_room(pools, name, slot)].unique(slot)
    enough = min(slot.total, max((pool.capacity for pool in pools), default=1), ROOM_FOR_REPEATS)
    return pools[first_with_room(pools, name, replace(slot, total=enough))].any(slot.count, rng)


def _empty_classes(numbers: np.ndarray, modulus: int) -> np.ndarray:
    return np.flatnonzero(np.bincount(numbers % modulus, minlength=modulus) == 0)


def _interval(low: int, high: int) -> Pool:
    return Pool(low=low, modulus=1, rounds=max(high - low, 0), residues=np.zeros(1, int))
