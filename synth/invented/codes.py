"""Codes in the shapes of the real ones: keys, references, and phone, card and account numbers."""

import string
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.invented.checksums import iban_completed, luhn_completed
from synth.invented.patterns import Pattern, common_shapes
from synth.invented.pool import Slot, first_with_room
from synth.invented.source import Source
from synth.spec.columns import Fake
from synth.stored import Stored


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


class Codes(Stored):
    """With `weights`, `patterns` are the commonest shapes at their shares, and values may repeat.

    Without, values are unique: the commonest shape while fresh ones last, then longer ones.
    """

    kind: Literal["codes"] = "codes"
    name: str
    fake: Fake
    patterns: list[Pattern]
    weights: list[int] | None

    @classmethod
    def fit(cls, source: Source, fake: Fake) -> Self:
        kind, real = _KINDS[fake], source.distinct
        shapes = common_shapes(source.one_each, source.min_rows, kind.lead)
        shapes = shapes or [([_ALPHABETS.get(mark, mark) for mark in kind.fallback], 1)]
        if kind.checked:
            real = pc.replace_substring_regex(real, *kind.checked)

        def fitted(shape: list[str], extra: int) -> list[Pattern]:
            return Pattern.fit(_unchecked(shape + [string.digits] * extra, fake), real)

        if source.is_unique:
            patterns = [one for extra in (0, 1, 2, 4, 10) for one in fitted(shapes[0][0], extra)]
            return cls(name=source.name, fake=fake, patterns=patterns, weights=None)
        roomiest = [
            max(fitted(shape, 0) or fitted(shape, 1) or fitted(shape, 10), key=_capacity)
            for shape, _ in shapes
        ]
        weights = [count for _, count in shapes]
        return cls(name=source.name, fake=fake, patterns=roomiest, weights=weights)

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        if self.weights is None:
            at = first_with_room([pattern.pool for pattern in self.patterns], self.name, slot)
            texts = self.patterns[at].spell(self.patterns[at].pool.unique(slot), rng)
        else:
            counts = rng.multinomial(slot.count, np.divide(self.weights, sum(self.weights)))
            parts = [
                pattern.spell(pattern.pool.any(count, rng), rng)
                for pattern, count in zip(self.patterns, counts, strict=True)
            ]
            texts = rng.permutation(np.concatenate(parts))
        complete = {Fake.CARD: luhn_completed, Fake.IBAN: iban_completed}.get(self.fake)
        return pa.array(map(complete, texts.tolist()) if complete else texts, pa.string())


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
