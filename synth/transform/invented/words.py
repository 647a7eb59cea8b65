"""Names, emails, addresses and sentences in a locale's own words, from Faker."""

import re
import zlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.spec.columns import Fake
from synth.storage.stored import Stored
from synth.transform.invented.pool import Pool, Slot, draw

if TYPE_CHECKING:
    from faker import Faker

# Faker takes tens of microseconds a call, so a block draws its rows from this many calls.
VOCABULARY = 2000
MOST_CANDIDATES = 200_000
LEAST_NAMES = 20
RESERVED_DOMAINS = ("@example.com", "@example.net", "@example.org")
_FAMILY_FIRST = {"zh": "{1}{0}", "ko": "{1}{0}", "ja": "{1} {0}", "hu": "{1} {0}", "vi": "{1} {0}"}


class Emails(Stored):
    """A user name and a number that ends no real one, at a domain that receives no mail."""

    kind: Literal["emails"] = "emails"
    name: str
    locale: str
    is_unique: bool
    pools: list[Pool]

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        faker = _faker(self.locale, rng)
        users = _drawn(lambda: re.sub(r"[^a-z.]", "", faker.user_name()), slot.count, rng)
        numbers = draw(self.pools, self.name, slot, rng, self.is_unique).astype(str)
        return pa.array(users + numbers + rng.choice(RESERVED_DOMAINS, slot.count))


class Names(Stored):
    """What models of format 1 hold in place of `VariedNames`. They must sample as they did.

    Only names whose hash falls in `free` are used, and no real one's does.
    """

    kind: Literal["names"] = "names"
    fake: Fake
    locale: str
    is_filed: bool
    """Written as in a register: the last name, a comma and the first."""
    case: Literal["upper", "lower"] | None
    free: Pool

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        faker, usable = _faker(self.locale, rng), np.zeros(0, str)
        count = min(max(20 * slot.count, VOCABULARY), MOST_CANDIDATES)
        # Double names are the way out when the source already holds all of Faker's.
        for barrels in (1, 2, 3):
            names = np.concatenate(
                [self._names(faker, sex, count // 2, barrels, rng) for sex in ("female", "male")]
            )
            usable = names[
                np.isin(name_hashes(names.tolist()) % self.free.modulus, self.free.residues)
            ]
            if len(np.unique(usable)) >= LEAST_NAMES:
                break
        texts = pa.array(rng.choice(usable, slot.count))
        return getattr(pc, f"utf8_{self.case}")(texts) if self.case else texts

    def _names(
        self, faker: "Faker", sex: str, count: int, barrels: int, rng: np.random.Generator
    ) -> np.ndarray:
        def part(kind: str) -> np.ndarray:
            names = _drawn(getattr(faker, f"{kind}_{sex}"), count, rng)
            for _ in range(barrels - 1):
                names = names + "-" + rng.permutation(names)
            return names

        if self.fake != Fake.NAME:
            return part(self.fake)
        layout = "{1}, {0}" if self.is_filed else _FAMILY_FIRST.get(self.locale[:2], "{0} {1}")
        return np.array(list(map(layout.format, part("first_name"), part("last_name"))))


class Lines(Stored):
    """Street addresses or sentences, which owe nothing to the real ones."""

    kind: Literal["lines"] = "lines"
    fake: Fake
    locale: str

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        faker = _faker(self.locale, rng)
        line = faker.street_address if self.fake == Fake.ADDRESS else faker.sentence
        return pa.array(_drawn(line, slot.count, rng))


def _faker(locale: str, rng: np.random.Generator) -> "Faker":
    from faker import Faker  # Slow to import, and most tables have no use for it.

    faker = Faker(locale, use_weighting=False)
    faker.seed_instance(int(rng.integers(2**63)))
    return faker


def _drawn(make: Callable[[], str], count: int, rng: np.random.Generator) -> np.ndarray:
    words = np.array([make() for _ in range(min(count, VOCABULARY))])
    return words if count <= VOCABULARY else rng.choice(words, count)


def name_hashes(names: Iterable[str]) -> np.ndarray:
    folded = (name.strip().upper().casefold().encode() for name in names)
    return np.fromiter(map(zlib.crc32, folded), np.int64)
