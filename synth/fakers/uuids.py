"""Random UUIDs, as text or as bytes."""

import uuid
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.fakers.pool import Slot
from synth.storage.stored import Stored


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
