"""The shapes that many real codes share, and patterns of them that equal no real code."""

import math
import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.fitting.counted.pools import free_pools
from synth.transform.invented.patterns import Pattern, code_points, counted_positions

MOST_LENGTH = 128
MOST_SHAPES = 24
MOST_TEXTS = 20_000
_LETTER_OR_DIGIT = r"[\pL\pN]"


def fit_patterns(alphabets: list[str], real: pa.Array) -> list[Pattern]:
    """A pattern for each pool that avoids the `real` texts."""
    letters = _letters(real, len(alphabets))
    numbers, fits = np.zeros(len(letters), np.int64), np.ones(len(letters), bool)
    counted = counted_positions(alphabets)
    for position in counted:
        points = code_points(alphabets[position])
        digits = np.searchsorted(points, letters[:, position]).clip(max=len(points) - 1)
        fits &= points[digits] == letters[:, position]
        numbers = numbers * len(points) + digits
    space = math.prod(len(alphabets[position]) for position in counted)
    return [Pattern(alphabets=alphabets, pool=pool) for pool in free_pools(numbers[fits], 0, space)]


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


def _letters(texts: pa.Array, length: int) -> np.ndarray:
    """The code points of the texts of that length, a row each."""
    alike = texts.filter(pc.equal(pc.utf8_length(texts), length)).to_numpy(zero_copy_only=False)
    return alike.astype(f"U{length}").view(np.uint32).reshape(-1, length)
