"""Fit a maker of codes: keys, references, and phone, card and account numbers."""

import string
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from synth.fitting.counted.real_column import RealColumn
from synth.fitting.counted.shapes import common_shapes, fit_patterns
from synth.spec.columns import Fake
from synth.transform.invented.codes import Codes
from synth.transform.invented.patterns import Pattern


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
        return fit_patterns(_unchecked(shape + [string.digits] * extra, fake), real)

    if column.is_unique:
        patterns = [one for extra in (0, 1, 2, 4, 10) for one in fitted(shapes[0][0], extra)]
        return Codes(name=column.name, fake=fake, patterns=patterns, weights=None)
    roomiest = [
        max(fitted(shape, 0) or fitted(shape, 1) or fitted(shape, 10), key=_capacity)
        for shape, _ in shapes
    ]
    weights = [count for _, count in shapes]
    return Codes(name=column.name, fake=fake, patterns=roomiest, weights=weights)


def are_codes(distinct: pa.Array, min_rows: int) -> bool:
    """Whether most of the texts have one of a few shapes, and are not words."""
    shapes = common_shapes(distinct, min_rows)
    return sum(count for shape, count in shapes if not _has_words(shape)) > len(distinct) / 2


def _has_words(alphabets: list[str]) -> bool:
    letters, spaces = "".join(alphabets), alphabets.count(" ")
    has_lower_case, has_digits = any(map(str.islower, letters)), any(map(str.isdigit, letters))
    return (has_lower_case and (spaces > 0 or not has_digits)) or (spaces > 2 and letters.isupper())


def _capacity(pattern: Pattern) -> int:
    return pattern.pool.capacity


def _unchecked(alphabets: list[str], fake: Fake) -> list[str]:
    if fake == Fake.CARD:
        return [*alphabets[:-1], "0"]
    return [*alphabets[:2], "0", "0", *alphabets[4:]] if fake == Fake.IBAN else alphabets
