"""The maker of free text: draw words that suit the row, fill the slots, and spell it all."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.fakers.codes import Codes
from synth.fakers.names import VariedNames
from synth.fakers.network import Ips
from synth.fakers.pool import Slot
from synth.fakers.prose.chain import Chain
from synth.fakers.prose.fillers import Days, Links
from synth.fakers.prose.quotes import Quote
from synth.fakers.prose.spelling import Spelling, cleaned
from synth.fakers.prose.tilts import Bands
from synth.fakers.uuids import Uuids
from synth.fakers.words import Emails, Lines
from synth.storage.stored import Stored

MAX_CELLS = 4_000_000
"""Of the table of words by the texts that are drawn together."""
TRIES = 4

Filler = Annotated[
    Codes | Days | Emails | Ips | Lines | Links | Uuids | VariedNames, Field(discriminator="kind")
]
Row = Mapping[str, pa.Array]


class Prose(Stored):
    """`quotes` and `fillers` are by the number of their slot's word."""

    kind: Literal["prose"] = "prose"
    chain: Chain
    spelling: Spelling
    traits: list[Bands]
    quotes: dict[int, Quote]
    fillers: dict[int, Filler]
    longest: int
    """In characters. Enough real texts are as long, so the column's type has room for it."""

    @property
    def columns(self) -> set[str]:
        """Those of the row that it reads."""
        return {one.column for one in self.traits} | {one.column for one in self.quotes.values()}

    def make(self, slot: Slot, rng: np.random.Generator, row: Row | None = None) -> pa.Array:
        """Without `row`, the texts are for rows of which nothing is known."""
        texts, step = np.full(slot.count, "", object), MAX_CELLS // len(self.spelling.words)
        for start in range(0, slot.count, step):
            rows = np.arange(start, min(start + step, slot.count))
            for _ in range(TRIES):
                own = {name: values.take(rows) for name, values in (row or {}).items()}
                texts[rows] = self._texts(replace(slot, count=len(rows)), own, rng)
                if not len(rows := rows[[not 0 < len(t) <= self.longest for t in texts[rows]]]):
                    break
            texts[rows] = [self._cut(text) for text in texts[rows]]
        return pa.array(texts, pa.string())

    def _texts(self, slot: Slot, row: Row, rng: np.random.Generator) -> list[str]:
        count, unknown = slot.count, pa.nulls(slot.count, pa.string())
        traits = [bands.of(row.get(bands.column, unknown)) for bands in self.traits]
        quoted = {
            word: quote.written(row[quote.column]) if row else unknown
            for word, quote in self.quotes.items()
        }
        barred = {word: own.is_null().to_numpy(False) for word, own in quoted.items()}
        texts, words = self.chain.draw(count, traits, barred, rng)
        spaces, pieces = self.spelling.pieces(count, texts, words, rng)
        for word, own in quoted.items():
            pieces[words == word] = own.fill_null("").to_numpy(False)[texts[words == word]]
        for word, filler in self.fillers.items():
            if len(at := np.flatnonzero(words == word)):
                made = filler.make(replace(slot, count=len(at)), rng)
                pieces[at] = made.to_numpy(zero_copy_only=False)
        edges = np.searchsorted(texts, np.arange(count + 1))
        lists = pa.LargeListArray.from_arrays(edges, pa.array(spaces + pieces, pa.string()))
        return list(map(cleaned, pc.binary_join(lists, "").to_pylist()))

    def _cut(self, text: str) -> str:
        """After a sentence if it can, and else after a word."""
        start = text[: self.longest + 1]
        whole = re.match(r"(?s).*[.!?](?=\s)", start)
        return cleaned(whole[0] if whole else start.rpartition(" ")[0] or start[:-1])
