"""Find whole numbers that are certainly not real values, without storing any real value."""

import numpy as np

from synth.fakers.pool import Pool
from synth.inference.id_shapes import are_long_numbers

MAX_RESIDUES = 20_000
MIN_FOR_RANGE = 50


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


def free_classes(real: np.ndarray, low: int, high: int, min_share: float = 0.0) -> Pool:
    """The residue classes that no real value falls in.

    The modulus leaves about one class in twenty empty, so the pool says next to nothing of who is
    there.
    """
    modulus = len(real) // 90 * 30 + 31  # Shares no factor with round strides.
    while len(empty := _empty_classes(real - low, modulus)) <= min_share * modulus:
        modulus += 30 * (modulus // 300 + 1)
    rounds = (high - low) // modulus
    return Pool(low=low, modulus=modulus, rounds=rounds, residues=empty[:MAX_RESIDUES])


def pools_in_range(real: np.ndarray, limit: int) -> list[Pool]:
    """Free numbers between round bounds of long `real` ones, in case those are amounts."""
    if len(real) < MIN_FOR_RANGE or not are_long_numbers(real):
        return []
    coarse = 10 ** (len(str(int(np.median(real)))) - 2)
    low, high = (int(end) // coarse * coarse for end in np.quantile(real, [0.01, 0.99]))
    is_roomy = high - low > 100 * len(real) and high + coarse < min(limit, 2**62)
    return [free_classes(real.astype(np.int64), low, high + coarse)] if is_roomy else []


def growing_pools(real: np.ndarray, digits: int, limit: int) -> list[Pool]:
    """Free numbers below `limit`: first those of so many digits, then ever longer ones."""
    spans = [(10 ** (each - 1), min(10**each, limit)) for each in range(digits, 20)]
    return [pool for low, high in spans if low < high for pool in free_pools(real, low, high)]


def _empty_classes(numbers: np.ndarray, modulus: int) -> np.ndarray:
    return np.flatnonzero(np.bincount(numbers % modulus, minlength=modulus) == 0)


def _interval(low: int, high: int) -> Pool:
    return Pool(low=low, modulus=1, rounds=max(high - low, 0), residues=np.zeros(1, int))
