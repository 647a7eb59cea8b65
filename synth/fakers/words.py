"""Emails, addresses and sentences in a locale's own words, from Faker."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from synth.fakers.pool import PoolDraws, Slot
from synth.spec.columns import Fake
from synth.storage.stored import Stored

if TYPE_CHECKING:
    from faker import Faker

# Faker takes tens of microseconds a call, so a block draws its rows from this many calls.
VOCABULARY = 2000
RESERVED_DOMAINS = ("@example.com", "@example.net", "@example.org")


class Emails(PoolDraws):
    """A user name and a number that ends no real one, at a domain that receives no mail."""

    kind: Literal["emails"] = "emails"
    locale: str

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        faker = seeded_faker(self.locale, rng)
        users = _drawn(lambda: re.sub(r"[^a-z.]", "", faker.user_name()), slot.count, rng)
        numbers = self.numbers(slot, rng).astype(str)
        return pa.array(users + numbers + rng.choice(RESERVED_DOMAINS, slot.count))


class Lines(Stored):
    """Street addresses, companies or sentences, which owe nothing to the real ones."""

    kind: Literal["lines"] = "lines"
    fake: Fake
    locale: str

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        faker = seeded_faker(self.locale, rng)
        line = faker.street_address if self.fake == Fake.ADDRESS else getattr(faker, self.fake)
        return pa.array(_drawn(line, slot.count, rng))


def made_up_words(kind: str, locale: str) -> list[str]:
    """Faker's cities or companies, the same ones at each call."""
    rng = np.random.default_rng(0)
    return sorted(set(_drawn(getattr(seeded_faker(locale, rng), kind), VOCABULARY, rng).tolist()))


def seeded_faker(locale: str, rng: np.random.Generator) -> "Faker":
    from faker import Faker  # Slow to import, and most tables have no use for it.

    faker = Faker(locale, use_weighting=False)
    faker.seed_instance(int(rng.integers(2**63)))
    return faker


def _drawn(make: Callable[[], str], count: int, rng: np.random.Generator) -> np.ndarray:
    words = np.array([make() for _ in range(min(count, VOCABULARY))])
    return words if count <= VOCABULARY else rng.choice(words, count)
