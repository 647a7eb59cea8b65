"""Codes in the shapes of the real ones: keys, references, and phone, card and account numbers."""

from typing import Literal

import numpy as np
import pyarrow as pa

from synth.fakers.checksums import iban_completed, luhn_completed
from synth.fakers.patterns import Pattern
from synth.fakers.pool import Slot, first_with_room
from synth.spec.columns import Fake
from synth.storage.stored import Stored


class Codes(Stored):
    """With `weights`, `patterns` are the commonest shapes at their shares, and values may repeat.

    Without, values are unique: the commonest shape while fresh ones last, then longer ones.
    """

    kind: Literal["codes"] = "codes"
    name: str
    fake: Fake
    patterns: list[Pattern]
    weights: list[int] | None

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
