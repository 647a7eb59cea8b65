"""One maker of values for each kind of key or text, and the choice between them."""

import string
import uuid
from collections.abc import Iterable
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.encoding import arrow
from synth.errors import InputError
from synth.invented.patterns import Pattern, common_shapes
from synth.invented.pool import MOST_UNIQUE_ROWS, Pool, Slot, free_pools
from synth.spec.columns import Role
from synth.stored import Stored

_UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
_Choice = TypeVar("_Choice")


class NumberKeys(Stored):
    """As many digits as the real keys while fresh ones last, and else more."""

    kind: Literal["number keys"] = "number keys"
    name: str
    pools: list[Pool]

    @classmethod
    def fit(cls, name: str, real: np.ndarray) -> Self:
        limit = min(int(np.iinfo(real.dtype).max), 2**63 - 1)
        digits = len(str(min(max(int(real.max(initial=1)), 1), limit)))
        spans = [(10 ** (d - 1), min(10**d, limit)) for d in range(digits, 20)]
        return cls(name=name, pools=[pool for span in spans for pool in free_pools(real, *span)])

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        pool = _first_with_room(((pool, pool) for pool in self.pools), self.name, slot)
        return pa.array(pool.unique(slot))


class CodeKeys(Stored):
    """The commonest shape of the real keys while fresh ones last, and else with more digits."""

    kind: Literal["code keys"] = "code keys"
    name: str
    patterns: list[Pattern]

    @classmethod
    def fit(cls, name: str, real: pa.Array, min_rows: int) -> Self:
        shapes = common_shapes(real, min_rows)
        shape = shapes[0][0] if shapes else [string.ascii_lowercase] * 8
        longer = [shape + [string.digits] * extra for extra in (0, 1, 2, 4, 10)]
        return cls(name=name, patterns=[p for each in longer for p in Pattern.fit(each, real)])

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        pattern = _first_with_room(((p.pool, p) for p in self.patterns), self.name, slot)
        return pa.array(pattern.spell(pattern.pool.unique(slot), rng))


class Codes(Stored):
    """Text in the commonest shapes of the real codes, at their shares. Values may repeat."""

    kind: Literal["codes"] = "codes"
    patterns: list[Pattern]
    weights: list[int]

    @classmethod
    def fit(cls, real: pa.Array, min_rows: int) -> Self | None:
        """None unless most of the texts are codes of a few shapes."""
        patterns, weights = [], []
        for alphabets, count in common_shapes(real, min_rows):
            has_words = " " in alphabets and string.ascii_lowercase in alphabets
            fitted = Pattern.fit(alphabets, real) or Pattern.fit([*alphabets, string.digits], real)
            if fitted and not has_words:
                patterns.append(max(fitted, key=lambda pattern: pattern.pool.capacity))
                weights.append(count)
        return cls(patterns=patterns, weights=weights) if sum(weights) > len(real) / 2 else None

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        counts = rng.multinomial(slot.count, np.divide(self.weights, sum(self.weights)))
        parts = [
            pattern.spell(pattern.pool.any(count, rng), rng)
            for pattern, count in zip(self.patterns, counts, strict=True)
        ]
        return pa.array(rng.permutation(np.concatenate(parts)))


class Uuids(Stored):
    kind: Literal["uuids"] = "uuids"
    form: Literal["lower", "upper", "bytes"]

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        noise = rng.bytes(16 * slot.count)
        made = [uuid.UUID(bytes=noise[at : at + 16], version=4) for at in range(0, len(noise), 16)]
        if self.form == "bytes":
            return pa.array([value.bytes for value in made], pa.binary(16))
        texts = pa.array(map(str, made), pa.string())
        return pc.utf8_upper(texts) if self.form == "upper" else texts


class Blanks(Stored):
    """Free text becomes the empty string."""

    kind: Literal["blanks"] = "blanks"

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        return pa.repeat("", slot.count)


Inventor = Annotated[NumberKeys | CodeKeys | Codes | Uuids | Blanks, Field(discriminator="kind")]


def fit_inventor(name: str, column: pa.ChunkedArray, role: Role, min_rows: int) -> Inventor:
    if arrow.is_uuid(column.type):
        return Uuids(form="bytes")
    real = pc.unique(arrow.plain(column).drop_null())
    if not arrow.is_text(column.type):
        return NumberKeys.fit(name, real.to_numpy())
    if len(real) and pc.mean(pc.match_substring_regex(real, _UUID)).as_py() > 0.9:
        return Uuids(form="upper" if pc.mean(pc.utf8_is_upper(real)).as_py() > 0.5 else "lower")
    if role == Role.KEY:
        return CodeKeys.fit(name, real, min_rows)
    return Codes.fit(real, min_rows) or Blanks()


def _first_with_room(choices: Iterable[tuple[Pool, _Choice]], name: str, slot: Slot) -> _Choice:
    for pool, choice in choices:
        if min(pool.capacity, MOST_UNIQUE_ROWS) >= slot.total:
            return choice
    raise InputError(
        f"Key column {name!r} has no room in its type for {slot.total:,} fresh values. "
        "Ask for fewer rows, or widen its type in the source."
    )
