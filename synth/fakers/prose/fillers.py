"""Made-up values for the slots that no column's faker covers."""

from typing import Literal

import numpy as np
import pyarrow as pa

from synth.fakers.pool import Slot
from synth.storage.stored import Stored


class Links(Stored):
    """At a domain that is reserved for examples."""

    kind: Literal["links"] = "links"

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        pages = rng.integers(16**7, 16**8, slot.count).tolist()
        return pa.array((f"https://example.com/{page:x}" for page in pages), pa.string())


class Days(Stored):
    """No day is past the 12th, so a date is valid whether its day or its month comes first."""

    kind: Literal["days"] = "days"
    layout: str
    first_year: int
    last_year: int

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        ends = [self.first_year, 1, 1], [self.last_year, 12, 12]
        parts = rng.integers(*ends, size=(slot.count, 3), endpoint=True).tolist()
        return pa.array((self.layout.format(*one) for one in parts), pa.string())
