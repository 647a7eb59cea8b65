"""The choice of a maker of values for each key or text column, and the simplest makers."""

import uuid
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.encoding import arrow
from synth.invented.codes import Codes
from synth.invented.network import Ips
from synth.invented.pool import Pool, Slot, draw, growing_pools
from synth.invented.source import Source
from synth.invented.words import Emails, Lines, Names
from synth.spec.columns import Fake
from synth.stored import Stored


class WholeNumbers(Stored):
    """As many digits as the real ones while fresh ones last, and else more."""

    kind: Literal["whole numbers"] = "whole numbers"
    name: str
    is_unique: bool
    pools: list[Pool]

    @classmethod
    def fit(cls, source: Source) -> Self:
        real, limit = source.tally.values.to_numpy(), arrow.whole_limit(source.column.type)
        assert limit
        digits = len(str(min(max(int(real.max(initial=1)), 1), limit)))
        # Fewer digits are the last resort, for real values that fill the top of their type.
        pools = growing_pools(real, digits, limit) + growing_pools(real, 1, 10 ** (digits - 1))
        return cls(name=source.name, is_unique=source.is_unique, pools=pools)

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        return pa.array(draw(self.pools, self.name, slot, rng, self.is_unique))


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
    """Free text becomes the empty string, and a JSON document an empty one."""

    kind: Literal["blanks"] = "blanks"
    blank: str

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        return pa.repeat(self.blank, slot.count)


Inventor = Annotated[
    Blanks | Codes | Emails | Ips | Lines | Names | Uuids | WholeNumbers,
    Field(discriminator="kind"),
]


def fit_inventor(source: Source, fake: Fake) -> Inventor:
    kind = source.column.type
    if arrow.is_uuid(kind):
        return Uuids(form="bytes")
    if not arrow.is_text(kind) and fake != Fake.CARD:
        return WholeNumbers.fit(source)
    match fake:
        case Fake.UUID:
            return Uuids(form="upper" if source.share("[A-F]") > 0.5 else "lower")
        case Fake.EMAIL:
            return Emails.fit(source)
        case Fake.IP:
            return Ips.fit(source)
        case Fake.NAME | Fake.FIRST_NAME | Fake.LAST_NAME:
            return Names.fit(source, fake)
        case Fake.ADDRESS | Fake.SENTENCE:
            return Lines(fake=fake, locale=source.locale)
        case Fake.BLANK:
            return Blanks(blank="{}" if isinstance(kind, pa.JsonType) else "")
    return Codes.fit(source, fake)
