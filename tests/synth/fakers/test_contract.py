"""What every maker of made-up values does: the real ones' shape, and none of the real ones."""

import datetime as dt
import re
import uuid
from functools import cache
from typing import get_args

import numpy as np
import pyarrow as pa
import pytest
from pydantic import TypeAdapter

from synth.fakers.checksums import iban_completed, luhn_completed
from synth.fakers.kinds import Faker
from synth.fakers.moments import Moments
from synth.fakers.name_lists import listed_names
from synth.fakers.names import HASHES, whole_hashes
from synth.fakers.pool import Slot
from synth.fakers.prose.writer import Prose
from synth.fitting.counted.fakers import fit_faker, fit_joined
from synth.fitting.counted.pools import free_classes
from synth.fitting.counted.real_column import RealColumn
from synth.spec.columns import Fake
from synth.synthesizer.migrations.names import with_varied_names

ROWS = 400
FIRST, LAST = (listed_names("en_US", kind, "male") for kind in ("first_name", "last_name"))
WORD = r"[A-Z][\w-]+"


def full_name(n):
    return f"{FIRST[n % 300]} {LAST[n]}"


# The kind, whether it is a key, the n-th real value, and the shape of a made-up one. Where it can,
# the real column holds values that the maker would otherwise be likely to make.
CASES = {
    "whole numbers": (Fake.CODE, True, lambda n: 1000 + 7 * n, r"\d{4}"),
    "codes": (Fake.CODE, True, lambda n: f"AB-{7 * n:04}", r"AB-\d{4}"),
    "crowded codes": (Fake.CODE, True, lambda n: f"u{n:03}x", r"u\d+x"),
    "repeated codes": (Fake.CODE, False, lambda n: f"AB-{7 * (n // 4):04}", r"AB-\d{4}"),
    "phones": (Fake.PHONE, False, lambda n: f"+44 20 {7 * n:04}", r"\+44 \d\d \d{4}"),
    "cards": (Fake.CARD, True, lambda n: luhn_completed(f"4{n:014}0"), r"4\d{15}"),
    "accounts": (Fake.IBAN, True, lambda n: iban_completed(f"DE00{n:018}"), r"DE\d{20}"),
    "emails": (Fake.EMAIL, True, lambda n: f"a{100 + n}@example.com", r"[a-z.]+\d+@example\.\w+"),
    "ips": (Fake.IP, True, lambda n: f"198.18.{n // 2}.{n % 2 + 1}", r"198\.1[89]\.\d+\.\d+"),
    "uuids": (Fake.UUID, True, lambda n: str(uuid.UUID(int=n)), r"[0-9a-f-]{36}"),
    "names": (Fake.NAME, False, full_name, f"{WORD} {WORD}"),
    "joined names": (Fake.NAME, False, full_name, f"{WORD} {WORD}"),
    "first names": (Fake.FIRST_NAME, False, lambda n: FIRST[n % 300], WORD),
    "last names": (Fake.LAST_NAME, False, lambda n: LAST[n].upper(), r"[A-Z-]+"),
    "companies": (Fake.COMPANY, False, lambda n: f"Zq {n} Ltd", r"[A-Z][\w ,-]+"),
    "addresses": (Fake.ADDRESS, False, lambda n: f"{n} Zq Road", r"\d+ \w+ .*"),
    "sentences": (Fake.SENTENCE, False, lambda n: f"Zq said {n}", r"[A-Z].*\."),
    "bytes": (Fake.BYTES, True, lambda n: f"{7 * n:04x}", "[0-9a-f]{4}"),
    "blanks": (Fake.BLANK, False, lambda n: f"Zq said {n}", ""),
}


@cache
def fitted(case):
    fake, is_key, nth, _ = CASES[case]
    real = [nth(n) for n in range(ROWS)]
    column = RealColumn("x", pa.chunked_array([real]), None, is_key, 5, "en_US")
    is_joined = case == "joined names"
    return fit_joined(column, ["a", "b"], " ") if is_joined else fit_faker(column, fake), real


def made_in_blocks(maker):
    slots = [Slot(start, count, ROWS, salt=7) for start, count in ((0, 150), (150, ROWS - 150))]
    blocks = (maker.make(slot, np.random.default_rng(slot.start)) for slot in slots)
    return [value for block in blocks for value in block.to_pylist()]


def test_every_maker_and_every_kind_of_value_has_a_case():
    made = {type(fitted(case)[0]) for case in CASES} | {Moments, Prose}  # They have own tests.
    assert made == set(get_args(get_args(Faker)[0]))
    assert {case[0] for case in CASES.values()} == set(Fake)


@pytest.mark.parametrize("case", CASES)
def test_it_makes_fresh_values_in_shape_and_stores_no_real_one(case):
    (maker, real), (fake, is_key, _, shape) = fitted(case), CASES[case]
    made, stored = made_in_blocks(maker), maker.model_dump_json()
    assert len(made) == ROWS
    assert all(re.fullmatch(shape, str(value)) for value in made)
    assert fake == Fake.FIRST_NAME or not set(made) & set(real)
    assert len(set(made)) >= (ROWS if is_key else 1 if fake == Fake.BLANK else 20)
    assert not [value for value in real if isinstance(value, str) and value in stored]
    assert made_in_blocks(TypeAdapter(Faker).validate_json(stored)) == made


@pytest.mark.parametrize(("fake", "nth"), [("name", full_name), ("last_name", LAST.__getitem__)])
def test_the_first_releases_names_still_avoid_the_real_ones(fake, nth):
    free = free_classes(whole_hashes(map(nth, range(ROWS))), 0, HASHES)
    old = {"kind": "names", "fake": fake, "locale": "en_US", "is_filed": False, "case": None}
    columns = {"inventors": {"x": old | {"free": free.model_dump()}}}
    with_varied_names({"encoding": {"transformer": {"columns": columns}}})
    made = made_in_blocks(TypeAdapter(Faker).validate_python(columns["fakers"]["x"]))
    assert np.isin(whole_hashes(made) % free.modulus, free.residues).all()


@pytest.mark.parametrize("case", ["first names", "last names"])
def test_names_are_single_although_the_source_has_the_usual_ones(case):
    made = fitted(case)[0].make(Slot(0, 600, 600, 0), np.random.default_rng(0)).to_pylist()
    assert not [name for name in made if "-" in name]
    assert len(set(made)) > 200


@pytest.mark.parametrize(("hour", "second"), [(0, "2025-01-02 00:00"), (9, "2025-01-01 00:01")])
def test_made_up_moments_are_distinct_and_after_the_real_ones(hour, second):
    real = pa.array([dt.datetime(2024, 12, 31, hour), dt.datetime(9999, 12, 31)])
    made = made_in_blocks(Moments.after("x", real))
    assert made[:2] == [dt.datetime(2025, 1, 1), dt.datetime.fromisoformat(second)]
    assert len(set(made)) == ROWS
