"""What is taken for a date or an amount, what is not, and what the spec can say."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth.errors import InputError
from synth.inference.forms import declared_forms, find_forms, recounted_forms
from synth.spec.columns import ColumnSpec

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2020-01-01", periods=300)
PRICES = [f"{cents / 100:.2f}" for cents in RNG.integers(100, 99_999, 300)]
SECONDS = 1_600_000_000 + RNG.integers(0, 10**8, 300)
# From nine to five.
WORKING_SECONDS = SECONDS // 86_400 * 86_400 + RNG.integers(9 * 3600, 17 * 3600, 300)


def forms_of(columns, **specs):
    return find_forms(pa.table(columns), parsed(specs))


def parsed(specs):
    return {name: ColumnSpec.parse(spec) for name, spec in specs.items()}


def spelt(layout, low, high):
    return [layout.format(n) for n in RNG.integers(low, high, 300)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c", [*spelt("{}", 10_000, 99_999), "00501"]),
        ("c", [*spelt("{}", 500_000, 600_000), "C536379"]),
        ("c", [*spelt("{}.1", 1, 999), "V57", "V45.1", "E909"]),
        ("c", spelt("{}", 101, 110)),
        ("c", spelt("{}", 2 * 10**9, 10**10)),
        ("c", spelt("+4915{}", 10**8, 10**9)),
        ("c", spelt("612 345 {}", 100, 999)),
        ("c", spelt("192.168.100.{}", 100, 255)),
        ("c", spelt("1.2.{}", 1, 30)),
        ("c", spelt("W{}", 1, 300)),
        *(("c", spelt(layout, 1, 300)) for layout in ("TOP {}", "PHP {}.4", "E{}", "R{}", "{}K")),
        ("c", spelt("LIS-{}", 1990, 2030)),
        ("c", spelt("{} High Street", 1, 300)),
        ("c", ["0", "1", "2", "3+"] * 50),
        ("c", [*PRICES, *spelt("call {}", 1, 999)[:40]]),
        ("c", [*spelt("${}", 1, 999), *spelt("€{}", 1, 999)]),
        ("order_no", spelt("{}", 1, 5000)),
        ("icd_code", spelt("250.{}", 1, 99)),
        ("c", SECONDS),
        ("c", RNG.integers(19_000_000, 21_000_000, 300)),
        ("c", 1_700_000_000_000 + np.arange(300)),
        ("c", RNG.integers(12 * 10**17, 13 * 10**17, 300)),
        ("c", 20_200_101 + np.arange(300)),
        ("order_id", WORKING_SECONDS),
        ("phone", WORKING_SECONDS),
        ("bytes_received", SECONDS * 1000),
        ("updated_by_id", SECONDS),
        ("time_spent", RNG.integers(0, 10**7, 300)),
        ("created", SECONDS + 0.5),
    ],
)
def test_codes_phones_ids_and_plain_numbers_are_left_alone(name, cells):
    assert not forms_of({name: cells}).steps


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c", WORKING_SECONDS),
        ("c", SECONDS // 60 * 60),
        ("c", SECONDS * 1000 + 7),
        ("c", DAYS.strftime("%Y%m%d").astype(int)),
        ("DateKey", [20200101, 20200102]),
        ("last_login", SECONDS),
    ],
)
def test_whole_numbers_are_dates_by_their_values_or_their_name(name, cells):
    table = pa.table({name: cells})
    assert pa.types.is_temporal(find_forms(table).read(table)[name].type)


def test_a_role_in_the_spec_overrules_a_guess():
    assert forms_of({"c": SECONDS}, c="time").steps
    assert forms_of({"order_no": spelt("{}", 1, 5000)}, order_no="number").steps
    assert not forms_of({"created": SECONDS}, created="number").steps
    for spec in ("category", "blank", "drop", {"form": "none"}):
        assert not forms_of({"c": PRICES}, c=spec).steps


def test_blanks_keep_their_shares_and_an_odd_cell_is_not_stored(caplog):
    cells = [*PRICES, *["N/A"] * 60, *[" "] * 20, *[None] * 10, *["pending"] * 10, "ask Zebedee"]
    table = pa.table({"c": cells})
    forms = find_forms(table)
    assert "Zebedee" not in forms.model_dump_json() + caplog.text
    assert [notice[:3] for notice in forms.notices] == ["'c'"]
    assert forms.read(table)["c"].null_count == 101
    blanks = forms.write(pa.table({"c": pa.nulls(20_000, pa.float64())}), np.random.default_rng(0))
    shares = blanks["c"].to_pandas().fillna("null").value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"N/A": 0.6, " ": 0.2, "null": 0.1, "pending": 0.1}, abs=0.01)


def test_a_marker_must_be_held_by_enough_people():
    table = pa.table({"c": [*PRICES, *["ask Zebedee"] * 9, *["N/A"] * 9]})
    people = np.array([*range(300), *[0] * 9, *range(9)])
    forms = recounted_forms(find_forms(table), table, 5, people)
    assert [blank.text for blank in forms.steps[0].blanks] == ["N/A"]


def test_stray_spaces_and_a_second_layout_are_read():
    cells = [f" {day:%d/%m/%Y} " if day.day % 5 else f"{day:%Y-%m-%d}" for day in DAYS]
    table = pa.table({"c": cells})
    forms = find_forms(table)
    typed = forms.read(table)
    assert typed["c"].to_pylist() == list(DAYS.date)
    assert forms.write(typed, RNG)["c"].to_pylist() == list(DAYS.strftime("%d/%m/%Y"))


def test_where_day_and_month_cannot_be_told_apart_the_key_is_named(caplog):
    table = pa.table({"due": ["01/02/2024", "03/04/2024"] * 9})
    assert not find_forms(table).steps
    assert 'columns: {"due": {form: "%m/%d/%Y"}}' in caplog.text
    assert "2024" not in caplog.text
    with pytest.raises(InputError, match="day and month cannot be told apart"):
        find_forms(table, parsed({"due": "time"}))
    settled = find_forms(table, parsed({"due": {"form": "%m/%d/%Y"}}))
    assert settled.read(table)["due"][0].as_py() == date(2024, 1, 2)


def test_another_column_tells_day_from_month():
    table = pa.table({"due": ["01/02/2024"], "paid": ["13/02/2024"]})
    assert find_forms(table).read(table)["due"][0].as_py() == date(2024, 2, 1)


@pytest.mark.parametrize(
    ("form", "cell", "value"),
    [
        ("(1.234,50 €)", "(7.000,25 €)", -7000.25),
        ("$1,234", "-$7,000", -7000),
        ("1234.5%", "7.0%", 7.0),
        ("day %d of %B %Y", "day 02 of March 2024", date(2024, 3, 2)),
        ("%d%m%Y", 2032024, date(2024, 3, 2)),
        ("epoch_seconds", 60, pd.Timestamp("1970-01-01 00:01Z")),
        ("utf8", b"a", "a"),
    ],
)
def test_a_declared_form_needs_no_look_at_the_cells(form, cell, value):
    table = pa.table({"c": [cell, None]})
    forms = declared_forms(table.schema, parsed({"c": {"form": form}}))
    assert forms.read(table)["c"].to_pylist() == [value, None]
    assert forms.write(forms.read(table), RNG) == table


@pytest.mark.parametrize(
    ("form", "cells", "cause"),
    [
        ("dd/mm/yyyy", ["x"], "give a pattern such as"),
        ("%d/%m/%Q", ["x"], "%Q is not one of"),
        ("%d/%m", ["x"], "needs a year and a month"),
        ("%I:%M", ["x"], "%I and %p go together"),
        ("234", ["x"], "with the digits 1234"),
        ("%m/%d/%Y", list(DAYS.strftime("%d/%m/%Y")), "of 300 cells are not dates"),
        ("%d/%m/%Y", [1], "type int64 cannot hold"),
        ("uuid", [1], "is for a binary column"),
    ],
)
def test_a_wrong_form_is_refused_by_its_key(form, cells, cause):
    with pytest.raises(InputError, match=rf"^columns\.c\.form: .*{cause}"):
        forms_of({"c": cells}, c={"form": form})


def test_a_field_may_not_take_the_name_of_a_column():
    with pytest.raises(InputError, match=r"'a\.b' names both"):
        forms_of({"a": [{"b": 1}], "a.b": [2]})


@pytest.mark.parametrize("seed", range(5))
def test_no_text_makes_reading_fail_or_changes_how_another_is_read(seed):
    rng = np.random.default_rng(seed)
    pieces = [*"0123456789" * 3, *"-+.,/: ()$%eET'", "2020", "000", "99999999999", "May", "٣"]
    texts = ["".join(rng.choice(pieces, rng.integers(1, 9))) for _ in range(3000)]
    table = pa.table({"c": texts})
    for form in ("1234", "$1,234.5", "1.234,5%", "%d/%m/%y", "%H:%M", "%Y%m", "epoch_seconds"):
        forms = declared_forms(table.schema, parsed({"c": {"form": form}}))
        whole = forms.read(table)["c"]
        for at in np.flatnonzero(whole.is_valid())[:10]:
            assert forms.read(table.slice(at, 1))["c"][0] == whole[int(at)]
    assert not find_forms(table).steps
