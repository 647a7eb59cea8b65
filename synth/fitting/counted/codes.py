"""Fit a maker of codes: keys, references, and phone, card and account numbers."""

import math
import string
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.fakers.codes import Codes
from synth.fakers.patterns import Pattern, code_points, counted_positions
from synth.fitting.counted.pools import free_pools
from synth.fitting.counted.real_column import RealColumn
from synth.inference.code_shapes import common_shapes, letters_of
from synth.spec.columns import Fake

MAX_SPELT = 200_000


@dataclass(frozen=True)
class _Kind:
    """`lead` matches a start that is kept, such as a country. `fallback` serves when no shape is
    common, with # for a digit and ? for a letter. `checked` matches the check digits, which are
    zeros until the rest is drawn."""

    fallback: str
    lead: str = ""
    checked: tuple[str, str] | None = None


_KINDS = {
    Fake.CODE: _Kind("????????"),
    Fake.PHONE: _Kind("+1-###-555-####", lead=r"\+\d{1,2}\b|\+\d|\(?0"),
    Fake.CARD: _Kind("4###############", lead=r"\d", checked=(r"\d$", "0")),
    Fake.IBAN: _Kind("DE" + "#" * 20, lead=r"[A-Z]{2}", checked=(r"^(..)\d\d", r"\100")),
}
_ALPHABETS = {"#": string.digits, "?": string.ascii_lowercase}


def fit_codes(column: RealColumn, fake: Fake) -> Codes:
    kind, real = _KINDS[fake], column.taken_texts
    shapes = common_shapes(column.one_each, column.min_rows, kind.lead)
    shapes = shapes or [([_ALPHABETS.get(mark, mark) for mark in kind.fallback], 1)]
    if kind.checked:
        real = pc.replace_substring_regex(real, *kind.checked)

    def fitted(shape: list[str], extra: int) -> list[Pattern]:
        return _fit_patterns(_unchecked(_lengthened(shape, extra), fake), real)

    if column.is_unique:
        patterns = [one for extra in (0, 1, 2, 4, 10) for one in fitted(shapes[0][0], extra)]
        return Codes(name=column.name, fake=fake, patterns=patterns, weights=None)
    roomiest = [
        max(fitted(shape, 0) or fitted(shape, 1) or fitted(shape, 10), key=_capacity)
        for shape, _ in shapes
    ]
    weights = [count for _, count in shapes]
    return Codes(name=column.name, fake=fake, patterns=roomiest, weights=weights)


def _lengthened(shape: list[str], extra: int) -> list[str]:
    """After its last digit, so that what reads the real codes reads these too."""
    end = max((at + 1 for at, one in enumerate(shape) if one.isdigit()), default=len(shape))
    return [*shape[:end], *[string.digits] * extra, *shape[end:]]


def _fit_patterns(alphabets: list[str], real: pa.Array) -> list[Pattern]:
    """A pattern for each pool that avoids the `real` texts."""
    parts = (real[at : at + MAX_SPELT] for at in range(0, len(real) + 1, MAX_SPELT))
    numbers = np.concatenate([_numbers(alphabets, part) for part in parts])
    space = math.prod(len(alphabets[position]) for position in counted_positions(alphabets))
    return [Pattern(alphabets=alphabets, pool=pool) for pool in free_pools(numbers, 0, space)]


def _numbers(alphabets: list[str], real: pa.Array) -> np.ndarray:
    """The numbers that the texts spell, of those that fit the alphabets."""
    letters = letters_of(real, len(alphabets))
    numbers, fits = np.zeros(len(letters), np.int64), np.ones(len(letters), bool)
    counted = counted_positions(alphabets)
    for position in counted:
        points = code_points(alphabets[position])
        digits = np.searchsorted(points, letters[:, position]).clip(max=len(points) - 1)
        fits &= points[digits] == letters[:, position]
        numbers = numbers * len(points) + digits
    return numbers[fits]


def _capacity(pattern: Pattern) -> int:
    return pattern.pool.capacity


def _unchecked(alphabets: list[str], fake: Fake) -> list[str]:
    if fake == Fake.CARD:
        return [*alphabets[:-1], "0"]
    return [*alphabets[:2], "0", "0", *alphabets[4:]] if fake == Fake.IBAN else alphabets
