"""Codes with the shape of real ones, such as `7590-VHVEG`, that equal no real one."""

import math
import string
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.invented.pool import Pool, free_pools
from synth.stored import Stored

MOST_LENGTH = 128
MOST_SHAPES = 24
MOST_TEXTS = 20_000
MOST_COUNTED = 10**15
_LETTER_OR_DIGIT = r"[\pL\pN]"


class Pattern(Stored):
    """One alphabet a position. The last ones spell a number from `pool`; the rest are drawn."""

    alphabets: list[str]
    pool: Pool

    @classmethod
    def fit(cls, alphabets: list[str], real: pa.Array) -> list[Self]:
        """A pattern for each pool that avoids the `real` texts."""
        letters = _letters(real, len(alphabets))
        numbers, fits = np.zeros(len(letters), np.int64), np.ones(len(letters), bool)
        counted = _counted(alphabets)
        for position in counted:
            points = _points(alphabets[position])
            digits = np.searchsorted(points, letters[:, position]).clip(max=len(points) - 1)
            fits &= points[digits] == letters[:, position]
            numbers = numbers * len(points) + digits
        space = math.prod(len(alphabets[position]) for position in counted)
        return [cls(alphabets=alphabets, pool=pool) for pool in free_pools(numbers[fits], 0, space)]

    def spell(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        letters = np.empty((len(numbers), len(self.alphabets)), np.uint32)
        counted = _counted(self.alphabets)
        for position in reversed(range(len(self.alphabets))):
            points = _points(self.alphabets[position])
            if position in counted:
                numbers, digits = np.divmod(numbers, len(points))
            else:
                digits = rng.integers(len(points), size=len(letters))
            letters[:, position] = points[digits]
        return letters.view(f"U{len(self.alphabets)}")[:, 0]


def common_shapes(texts: pa.Array, min_rows: int, lead: str = "") -> list[tuple[list[str], int]]:
    """The alphabets of the commonest shapes among distinct `texts`, and how many have each.

    A start that matches the regular expression `lead` is part of the shape, letter for letter.
    """
    texts = texts[:: len(texts) // MOST_TEXTS + 1]
    parts = pc.extract_regex(texts, f"(?s)^(?P<lead>{lead}|)(?P<rest>.*)")
    leads, rests = parts.field("lead"), parts.field("rest")
    marks = pc.replace_substring_regex(rests, _LETTER_OR_DIGIT, "x")
    skeletons = pc.binary_join_element_wise(leads, marks, pa.scalar("", texts.type))
    shapes = []
    for shape in (
        pc.value_counts(skeletons).sort("descending", by="counts")[:MOST_SHAPES].to_pylist()
    ):
        # A character that all of a shape's texts share is kept, so there must be several.
        if shape["counts"] >= max(min_rows, 5) and 0 < len(shape["values"]) <= MOST_LENGTH:
            alike = pc.equal(skeletons, shape["values"])
            start = leads.filter(alike)[0].as_py()
            alphabets = [*start, *_alphabets(texts.filter(alike))[len(start) :]]
            shapes.append((alphabets, shape["counts"]))
    return shapes


def _alphabets(texts: pa.Array) -> list[str]:
    letters = _letters(texts, len(texts[0].as_py()))
    return [_alphabet("".join(map(chr, np.unique(seen)))) for seen in letters.T]


def _alphabet(seen: str) -> str:
    if len(seen) == 1 and not seen.isdigit():
        return seen
    has_digits = any(map(str.isdigit, seen))
    upper = string.ascii_uppercase * any(map(str.isupper, seen))
    lower = string.ascii_lowercase * any(c.isalpha() and not c.isupper() for c in seen)
    if has_digits and set(seen) <= set(string.hexdigits):
        upper, lower = upper[:6], lower[:6]
    return string.digits * has_digits + upper + lower or string.digits


def _counted(alphabets: list[str]) -> range:
    first, space = len(alphabets), 1
    while first and space * len(alphabets[first - 1]) <= MOST_COUNTED:
        first -= 1
        space *= len(alphabets[first])
    return range(first, len(alphabets))


def _letters(texts: pa.Array, length: int) -> np.ndarray:
    """The code points of the texts of that length, a row each."""
    alike = texts.filter(pc.equal(pc.utf8_length(texts), length)).to_numpy(zero_copy_only=False)
    return alike.astype(f"U{length}").view(np.uint32).reshape(-1, length)


def _points(alphabet: str) -> np.ndarray:
    return np.array([ord(letter) for letter in alphabet], np.uint32)
