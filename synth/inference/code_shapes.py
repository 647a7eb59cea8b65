"""The shapes that many real codes share."""

import string
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing import arrow

MAX_LENGTH = 128
MAX_SHAPES = 24
MAX_TEXTS = 20_000
MIN_SHAPE_SHARE = 0.01
USUAL_SHARE, MAX_PREFIX_LETTERS = 0.1, 4
MIN_WORD_HOLDERS = 20
MAX_STRAY_SHARE = 0.05
MIN_LAID_OUT_SHARE = 0.8
_LETTER_OR_DIGIT = r"[\pL\pN\pM]"


def are_codes(distinct: pa.Array, min_rows: int) -> bool:
    """Whether most of the texts have one of a few shapes, and are not words."""
    shapes = common_shapes(distinct, min_rows)
    return sum(count for shape, count in shapes if not _has_words(shape)) > len(distinct) / 2


def _has_words(alphabets: list[str]) -> bool:
    letters, spaces = "".join(alphabets), alphabets.count(" ")
    has_lower_case, has_digits = any(map(str.islower, letters)), any(map(str.isdigit, letters))
    return (has_lower_case and (spaces > 0 or not has_digits)) or (spaces > 2 and letters.isupper())


def common_shapes(texts: pa.Array, min_rows: int, lead: str = "") -> list[tuple[list[str], int]]:
    """The alphabets of the commonest shapes among distinct `texts`, and how many have each.

    A start that matches the regular expression `lead` is part of the shape, letter for letter.
    """
    texts = arrow.spread(texts, MAX_TEXTS)
    parts = pc.extract_regex(texts, f"(?s)^(?P<lead>{lead}|)(?P<rest>.*)")
    leads, rests = parts.field("lead"), parts.field("rest")
    marks = pc.replace_substring_regex(rests, _LETTER_OR_DIGIT, "x")
    skeletons = pc.binary_join_element_wise(leads, marks, pa.scalar("", texts.type))
    shapes, least = [], max(min_rows, 5, MIN_SHAPE_SHARE * len(texts))
    for shape in (
        pc.value_counts(skeletons).sort("descending", by="counts")[:MAX_SHAPES].to_pylist()
    ):
        if shape["counts"] >= least and 0 < len(shape["values"]) <= MAX_LENGTH:
            alike = pc.equal(skeletons, shape["values"])
            start = leads.filter(alike)[0].as_py()
            for own in _by_layout(texts.filter(alike), least):
                shapes.append(([*start, *_alphabets(own, texts)[len(start) :]], len(own)))
    return sorted(shapes, key=lambda shape: -shape[1])[:MAX_SHAPES]


def _by_layout(alike: pa.Array, least: float) -> list[pa.Array]:
    """The texts by where their digits stand, if that follows a few layouts, as on number plates.

    In a hexadecimal or random code every layout can occur, and the texts stay together.
    """
    is_digit = _is_digit(letters_of(alike, len(alike[0].as_py())))
    is_mixed = abs(is_digit.mean(0) - 0.5) < 0.5 - MAX_STRAY_SHARE
    if is_mixed.sum() < 2:
        return [alike]
    _, layouts, counts = np.unique(
        is_digit[:, is_mixed], axis=0, return_inverse=True, return_counts=True
    )
    common = np.flatnonzero(counts >= least)
    has_every_layout = len(counts) == 2 ** int(is_mixed.sum())
    if has_every_layout or counts[common].sum() < MIN_LAID_OUT_SHARE * len(alike):
        return [alike]
    return [alike.filter(layouts.ravel() == layout) for layout in common]


def _alphabets(alike: pa.Array, texts: pa.Array) -> list[str]:
    """A letter that all of a shape's texts share is kept, unless it could spell one person's text.

    It cannot if most of the column has it there, or if it is part of a short and usual prefix.
    """
    letters = letters_of(alike, len(alike[0].as_py()))
    seen = [_usual_characters(place) for place in letters.T]
    shared = [at for at, one in enumerate(seen) if len(one) == 1 and one.isalpha()]
    is_prefix = len(shared) <= MAX_PREFIX_LETTERS and len(alike) >= USUAL_SHARE * len(texts)

    def is_kept(at: int) -> bool:
        holders = pc.equal(pc.utf8_slice_codeunits(texts, at, at + 1), seen[at]).true_count
        return bool(holders >= max(len(texts) / 2, MIN_WORD_HOLDERS))

    kept = shared if is_prefix else list(filter(is_kept, shared))
    return [one if at in kept else _alphabet(one) for at, one in enumerate(seen)]


def _usual_characters(place: np.ndarray) -> str:
    """A stray letter among digits, as in one "TEST" id, does not make the place alphanumeric."""
    is_digit = _is_digit(place)
    is_usual = is_digit == (is_digit.mean() > 0.5)
    usual = place[is_usual] if is_usual.mean() >= 1 - MAX_STRAY_SHARE else place
    return "".join(map(chr, np.unique(usual)))


def _is_digit(letters: np.ndarray) -> np.ndarray:
    return (letters >= ord("0")) & (letters <= ord("9"))


def _alphabet(seen: str) -> str:
    if len(seen) == 1 and unicodedata.category(seen)[0] not in "LNM":
        return seen
    has_digits = any(map(str.isdigit, seen))
    upper = string.ascii_uppercase * any(map(str.isupper, seen))
    lower = string.ascii_lowercase * any(c.isalpha() and not c.isupper() for c in seen)
    if has_digits and set(seen) <= set(string.hexdigits):
        upper, lower = upper[:6], lower[:6]
    return string.digits * has_digits + upper + lower or string.digits


def letters_of(texts: pa.Array, length: int) -> np.ndarray:
    """The code points of the texts of that length, a row each."""
    alike = texts.filter(pc.equal(pc.utf8_length(texts), length)).to_numpy(zero_copy_only=False)
    return alike.astype(f"U{length}").view(np.uint32).reshape(-1, length)
