"""Codes with the shape of real ones, such as `7590-VHVEG`, that equal no real one."""

import numpy as np

from synth.fakers.pool import Pool
from synth.storage.stored import Stored

MAX_COUNTED = 10**15


class Pattern(Stored):
    """One alphabet a position. The last ones spell a number from `pool`; the rest are drawn."""

    alphabets: list[str]
    pool: Pool

    def spell(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        letters = np.empty((len(numbers), len(self.alphabets)), np.uint32)
        counted = counted_positions(self.alphabets)
        for position in reversed(range(len(self.alphabets))):
            points = code_points(self.alphabets[position])
            if position in counted:
                numbers, digits = np.divmod(numbers, len(points))
            else:
                digits = rng.integers(len(points), size=len(letters))
            letters[:, position] = points[digits]
        return letters.view(f"U{len(self.alphabets)}")[:, 0]


def counted_positions(alphabets: list[str]) -> range:
    first, space = len(alphabets), 1
    while first and space * len(alphabets[first - 1]) <= MAX_COUNTED:
        first -= 1
        space *= len(alphabets[first])
    return range(first, len(alphabets))


def code_points(alphabet: str) -> np.ndarray:
    return np.array([ord(letter) for letter in alphabet], np.uint32)
