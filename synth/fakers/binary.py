"""Random bytes, as the labels that stand for them."""

from typing import Literal

import numpy as np
import pyarrow as pa

from synth.fakers.pool import PoolDraws, Slot
from synth.parsing.opaque import HEAD_BYTES, labelled
from synth.storage.stored import Numbers


class RandomBytes(PoolDraws):
    """A length is drawn evenly from one of the spans [low, high], which are chosen by `weights`.

    Short values would meet by luck, so their first `pooled_bytes` spell a number from the pools.
    """

    kind: Literal["random bytes"] = "random bytes"
    lows: Numbers
    highs: Numbers
    weights: Numbers
    pooled_bytes: int

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        spans = rng.choice(len(self.weights), slot.count, p=self.weights / self.weights.sum())
        lengths = rng.integers(self.lows[spans], self.highs[spans], endpoint=True).tolist()
        heads = rng.integers(256, size=(slot.count, HEAD_BYTES), dtype=np.uint8)
        if width := self.pooled_bytes:
            numbers = self.numbers(slot, rng).astype(">u8").view(np.uint8).reshape(-1, 8)
            heads[:, :width] = numbers[:, -width:]
        return pa.array(map(labelled, map(bytes, heads), lengths), pa.string())
