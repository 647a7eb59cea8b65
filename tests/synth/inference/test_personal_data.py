import ipaddress
import re
import uuid
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from faker import Faker

from synth import InputError, Synthesizer
from synth.fakers.checksums import iban_completed, luhn_completed
from synth.inference.roles import assign_roles
from synth.sampling import sampler
from tests.synth.quick_fits import fit, present, stored_text

ROWS = 300
# Faker's maker of the real column, the decision, and the shape of what replaces it.
KINDS = {
    "email": ("email", r"[a-z.]+\d+@example\.(com|net|org)"),
    "basic_phone_number": ("phone", r"\(?\d{3}[)-]?\d{3}-?\d{4}"),
    "credit_card_number": ("card", r"\d{12,19}"),
    "iban": ("iban", r"GB\d\d[A-Z]{4}\d{14}"),
    "ipv4": ("ip", r"198\.1[89]\.\d+\.\d+"),
    "ipv6": ("ip", r"2001:db8::[0-9a-f:]+"),
    "name": ("name", r"[A-Z]\w+ [A-Z]\w+"),
    "first_name": ("first_name", r"[A-Z][\w-]+"),
    "last_name": ("last_name", r"[A-Z][\w-]+"),
    "uuid4": ("uuid", r"[0-9a-f-]{36}"),
    "ssn": ("key", r"\d{3}-\d\d-\d{4}"),
    "sentence": ("blank", r""),
}


@cache
def people():
    faker, rng = Faker(use_weighting=False), np.random.default_rng(0)
    faker.seed_instance(0)
    made = [[getattr(faker, maker)() for _ in range(ROWS)] for maker in KINDS]
    arrays = [pa.array(texts, mask=rng.random(ROWS) < 0.2) for texts in made]
    table = pa.table(arrays, names=[f"c{at}" for at in range(len(KINDS))])
    fitted = fit(table)
    return table, fitted, fitted.sample(3000, seed=0)


@pytest.mark.parametrize(("at", "maker"), list(enumerate(KINDS)))
def test_it_is_found_by_its_values_and_replaced_in_shape_at_its_null_rate(at, maker):
    (real, fitted, rows), (word, shape), name = people(), KINDS[maker], f"c{at}"
    assert fitted.treatments[at].word == word
    assert all(re.fullmatch(shape, text) for text in present(rows, name))
    assert word == "first_name" or not set(present(rows, name)) & set(present(real, name))
    assert rows[name].null_count / 3000 == pytest.approx(real[name].null_count / ROWS, abs=0.03)


def test_no_real_value_is_stored(tmp_path):
    real, fitted, rows = people()
    stored = stored_text(fitted, tmp_path)
    assert not [
        text for name in real.column_names for text in present(real, name) if text in stored
    ]
    assert Synthesizer.load(tmp_path).sample(3000, seed=0) == rows


def test_check_digits_are_those_of_the_standards_examples():
    assert luhn_completed("79927398710") == "79927398713"
    assert luhn_completed("4111 1111 1111 1110") == "4111 1111 1111 1111"
    assert iban_completed("GB00 WEST 1234 5698 7654 32") == "GB82 WEST 1234 5698 7654 32"
    rows = people()[2]
    assert all(luhn_completed(card) == card for card in present(rows, "c2"))
    assert all(iban_completed(account) == account for account in present(rows, "c3"))
    assert not any(ipaddress.ip_address(text).is_global for text in present(rows, "c4"))


@pytest.mark.parametrize(
    ("name", "values", "word"),
    [
        ("c7", ["n/a"] * 90 + ["ann@corp.de", "bo@corp.de"] * 5, "email"),
        ("c7", [f"Person {n} <p{n}@corp.de>" for n in range(9)] * 9, "email"),
        ("c7", [int(luhn_completed(f"4{n:014d}0")) for n in range(9)] * 9, "card"),
        ("c7", [f"{n} Mill Road" for n in range(9)] * 9, "address"),
        ("c7", [f"+44 20 7946 0{n:03d}" for n in range(9)] * 9, "phone"),
        (
            "c7",
            [f"SMITH, {first}" for first in ("JOHN", "MARY", "ANNA", "PAUL", "MARK")] * 9,
            "name",
        ),
        ("mobilePhone", [7_700_900_000 + n for n in range(9)] * 9, "phone"),
        ("line1", [f"{n} Kiln Fords" for n in range(9)] * 9, "address"),
        ("Surname", ["Xyzzy", "Plugh"] * 9, "last_name"),
        ("customer_id", list(range(50)) * 9, "code"),
        ("order_id", [*range(99), 1], "code"),
        ("store_id", list(range(50)) * 9, "category"),
        ("has_phone", ["yes", "no"] * 9, "category"),
        ("email", [0, 1] * 9, "category"),
        ("account", ["savings", "current"] * 9, "category"),
        (
            "product_name",
            ["Desk Lamp", "Red Chair", "Oak Table", "Tea Pot", "Rug Mat"] * 9,
            "category",
        ),
        ("city", ["San Jose", "Austin", "New York", "Charlotte", "Los Angeles"] * 9, "category"),
        ("prize", [f"{n}th place" for n in range(4, 13)] * 9, "category"),
        ("version", [f"1.{n}.0.2" for n in range(9)] * 9, "category"),
        ("day", [f"2024-01-{n:02d}" for n in range(1, 29)] * 9, "category"),
        ("day", [f"{1900 + n}-01-01" for n in range(99)], "blank"),
        ("millis", [1_700_000_000_000 + 77 * n for n in range(99)] * 2, "number"),
    ],
)
def test_decisions(name, values, word):
    assert assign_roles(pa.table({name: values}))[0].word == word


def test_every_decision_can_be_overridden():
    words = ["sentence", "Last Name", "IBAN", "card", "phone", "address", "ip", "uuid", "email"]
    table = {word: ["ann@corp.de", "bo@corp.de"] * 20 for word in [*words, "category"]}
    fitted = fit(table, columns={word: word for word in table})
    rows = fitted.sample(200, seed=0)
    assert set(present(rows, "category")) == {"ann@corp.de", "bo@corp.de"}
    assert [one.word for one in fitted.treatments] == [w.lower().replace(" ", "_") for w in table]
    assert all(len(set(present(rows, word))) > 50 for word in words)
    assert "corp" not in str(rows.select(words).to_pylist())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"columns": {"n": "email"}},
            "has type int64, so it cannot be email. Choose from category",
        ),
        ({"columns": {"n": "emial"}}, "columns.n: unknown word 'emial'; did you mean 'email'"),
        ({"columns": {"n": {"role": "key", "fake": "name"}}}, "cannot be a key"),
        ({"columns": {"n": {"role": "number", "fake": "code"}}}, "for the roles key and text"),
        ({"locale": "de_DX"}, "unknown locale 'de_DX'; did you mean 'de_"),
    ],
)
def test_an_override_that_cannot_work_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        fit({"n": [1, 2, 3]}, **keys)


@pytest.mark.parametrize(("locale", "script"), [("ru-ru", "[а-я]"), ("ja_JP", "[一-龥ぁ-ん]")])  # noqa: RUF001
def test_names_follow_the_locale_and_emails_stay_ascii(locale, script):
    fitted = fit(people()[0].select(["c0", "c6"]), locale=locale)
    rows = fitted.sample(100, seed=0)
    assert all(re.search(script, name) for name in present(rows, "c6"))
    assert all(re.fullmatch(KINDS["email"][1], email) for email in present(rows, "c0"))


def test_keys_are_fresh_and_unique_across_shards(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_BLOCK_ROWS", 500)
    rng = np.random.default_rng(0)
    real = people()[0].select([0, 1, 2, 3, 4, 5])
    for name, values in {
        "serial": pa.array(np.arange(ROWS), pa.int16()),
        "code": [f"ORD-{n:03d}" for n in range(ROWS)],
        "one uuid": [str(uuid.UUID(bytes=rng.bytes(16))).upper() for _ in range(ROWS)],
        "other uuid": [str(uuid.UUID(bytes=rng.bytes(16))).upper() for _ in range(ROWS)],
    }.items():
        real = real.append_column(name, pa.array(values))
    fitted = fit(real)
    blocks = [b for at in range(3) for b in fitted.sample_blocks(2400, seed=5, shard=(at, 3))]
    rows = pa.concat_tables(blocks)
    for name in real.column_names:
        made = present(rows, name)
        assert len(set(made) - set(present(real, name))) == len(made) > 1500, name
    assert all(re.fullmatch(r"ORD-\d{4,5}", code) for code in present(rows, "code"))
    assert all(text.isupper() for text in present(rows, "one uuid"))
    assert not set(present(rows, "one uuid")) & set(present(rows, "other uuid"))
    with pytest.raises(InputError, match="'serial' has no room in its type for 40,000"):
        fitted.sample(40_000)
