from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from synth import InputError
from synth.inference.roles import assign_roles
from tests.synth.quick_fits import fit, present, stored_text

ID_TYPES = [pa.float64(), pa.decimal128(38, 0), pa.decimal128(12, 0), pa.decimal64(12, 0)]


def typed(numbers, kind):
    number = float if kind == pa.float64() else Decimal
    return pa.array(
        [None if at % 20 == 0 else number(int(n)) for at, n in enumerate(numbers)], kind
    )


def word(name, values):
    return assign_roles(pa.table({name: values}))[0].word


@pytest.mark.parametrize("kind", ID_TYPES, ids=str)
def test_ids_and_phone_numbers_in_doubles_and_decimals_are_made_up(kind, tmp_path):
    rng = np.random.default_rng(0)
    phones = np.repeat(rng.integers(10**10, 10**11, 40), 10)
    real = pa.table({"ORDER_ID": typed(range(1, 401), kind), "phone": typed(phones, kind)})
    fitted = fit(real)
    rows = fitted.sample(1000, seed=0)
    assert [one.word for one in fitted.treatments] == ["key", "phone"]
    assert rows.schema == real.schema
    assert len(set(present(rows, "ORDER_ID"))) == len(present(rows, "ORDER_ID")) > 900
    assert not any(
        set(present(rows, name)) & set(present(real, name)) for name in real.schema.names
    )
    stored = stored_text(fitted, tmp_path)
    assert not [phone for phone in phones if str(phone) in stored]


@pytest.mark.parametrize("kind", ID_TYPES, ids=str)
def test_the_person_column_can_be_a_double_or_a_decimal(kind):
    real = pa.table({"who": typed(np.arange(400) // 4, kind), "flag": np.arange(400) % 3 == 0})
    ids = present(fit(real, protection={"person": "who"}).sample(300, seed=0), "who")
    assert len(set(ids)) == len(ids)
    assert not set(ids) & set(present(real, "who"))


def test_measurements_that_all_differ_are_not_taken_for_keys():
    rng = np.random.default_rng(0)
    assert word("worth", rng.choice(10**6, 100, replace=False) + 1e6) == "number"
    assert word("user_id", rng.random(100)) == "number"
    assert word("c1", rng.lognormal(16, 0.3, 100).astype(int)) == "number"


@pytest.mark.parametrize("name", ["c1", "total", "year", "price_per_unit"])
def test_numbers_that_are_counted_out_are_a_key_under_any_name(name):
    assert word(name, np.arange(3950, 4150)) == "key"
    assert word(name, np.arange(1950, 2020)) == "number"


@pytest.mark.parametrize("text", ["a{0}@corp.io; b{0}@corp.io", "call Jo on (212) 555-01{0:02}"])
def test_repeated_text_with_contact_details_in_it_is_blanked(text):
    assert word("c1", [text.format(at % 20) for at in range(200)]) == "blank"


def test_contact_details_that_protection_removes_anyway_leave_a_category_learned():
    assert word("c1", [f"x{at}@corp.io" for at in range(6)] + list("abcdefghij") * 20) == "category"


def test_repeated_hardware_addresses_are_made_up():
    assert word("c1", [f"ac:6d:ca:e3:8b:{at % 20:02x}" for at in range(200)]) == "code"


def test_an_unknown_time_zone_is_refused_by_name():
    with pytest.raises(InputError, match="'at' has the unknown time zone"):
        fit({"at": pa.array(range(100), pa.timestamp("s", "Mars/Olympus"))})


@pytest.mark.parametrize(
    ("rows_each", "protection", "warns"),
    [(10, {}, True), (2, {}, False), (10, {"person": "c1"}, False)],
)
def test_many_rows_a_person_with_no_person_column_are_warned_of(
    rows_each, protection, warns, caplog
):
    emails = [f"someone{at // rows_each}@corp.io" for at in range(400)]
    fit({"c1": emails, "flag": np.arange(400) % 3 == 0}, protection=protection)
    assert ("name it as protection.person" in caplog.text) == warns
    assert "corp.io" not in caplog.text
