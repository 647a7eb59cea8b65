"""What every model promises, through the Synthesizer."""

import datetime as dt
import math
import random
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import torch

from synth import InputError, Synthesizer
from synth.parsing import arrow
from tests.synth.quick_fits import EVERY_MODEL, LAST_DAY, every_type, fit, present, share

pytestmark = pytest.mark.parametrize("model", EVERY_MODEL)
TYPES = every_type()


def accounts(rows=3000):
    rng = np.random.default_rng(1)
    status = rng.choice(["open", "paid", "void"], rows, p=[0.3, 0.5, 0.2])
    return pa.table(
        {
            "status": status,
            "plan": rng.choice(["basic", "plus", "max"], rows, p=[0.9, 0.09, 0.01]),
            "fraud": rng.random(rows) < 0.02,
            "age": rng.integers(18, 80, rows),
            "amount": pa.array(rng.lognormal(4, 1, rows).round(2), mask=status == "open"),
            "sparse": pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.9),
            "balance": np.where(rng.random(rows) < 0.7, 0, rng.lognormal(6, 2, rows).round(2)),
        }
    )


@cache
def on_types(model):
    fitted = fit(TYPES, model, steps=60)
    return fitted, fitted.sample(3000, seed=0)


@cache
def on_accounts(model):
    return fit(accounts(), model, steps=120)


def test_the_schema_is_the_sources_also_in_the_written_file(model, tmp_path):
    rows = on_types(model)[1]
    rows.validate(full=True)
    assert rows.schema == TYPES.schema
    assert all(field.nullable or not rows[field.name].null_count for field in rows.schema)
    assert rows["size"].chunk(0).dictionary.to_pylist() == ["S", "M", "L", "XL"]
    assert set(present(rows, "size")) <= {"S", "M", "XL"}
    for name, table in (("real", TYPES), ("made", rows)):
        pq.write_table(table, tmp_path / name)
    assert pq.read_schema(tmp_path / "made") == pq.read_schema(tmp_path / "real")


def test_numbers_and_times_stay_in_the_sources_range(model):
    rows = on_types(model)[1]
    for field in TYPES.schema:
        is_ordered = arrow.is_number(field.type) or arrow.is_instant(field.type)
        if is_ordered and field.name not in ("special", "all null"):
            real, made = present(TYPES, field.name), present(rows, field.name)
            assert min(real) <= min(made) <= max(made) <= max(real), field.name


def test_wide_numbers_never_pass_through_a_float(model):
    rows = on_types(model)[1]
    for name in ("over 2^53", "near the top"):
        assert 0.3 < np.mean([number % 2 for number in set(present(rows, name))]) < 0.7
    assert len({str(number)[-1] for number in present(rows, "fine")}) == 10


def test_values_are_rounded_only_where_the_sources_are(model):
    rows = on_types(model)[1]
    assert all(round(price, 2) == price for price in present(rows, "price"))
    assert share(rows, "unrounded", lambda value: round(value, 9) == value) < 0.01
    for unit in ("s", "ms", "us", "ns"):
        moments = rows[f"hours in {unit}"]
        assert pc.floor_temporal(moments.cast(pa.timestamp(unit)), unit="hour").equals(
            moments.cast(pa.timestamp(unit))
        )
    assert {clock.second for clock in present(rows, "clock")} == {0}
    assert {wait.microseconds for wait in present(rows, "wait")} == {0}


def test_sentinels_and_special_floats_keep_their_identity_and_share(model):
    rows = on_types(model)[1]
    assert {day for day in present(rows, "old") if day > dt.date(1510, 1, 1)} == {LAST_DAY}
    tests = {
        "old": [LAST_DAY.__eq__],
        "special": [
            lambda value: value is None,
            lambda value: value is not None and math.isnan(value),
            lambda value: value == math.inf,
            lambda value: value == -math.inf,
        ],
    }
    for name in tests:
        for test in tests[name]:
            assert share(rows, name, test) == pytest.approx(share(TYPES, name, test), abs=0.04)


def test_constant_and_empty_columns_stay_so(model):
    rows = on_types(model)[1]
    assert set(rows["constant"].to_pylist()) == {7}
    assert rows["all null"].null_count == rows["no type"].null_count == len(rows)


def test_shares_are_the_true_ones(model):
    real, rows = accounts(), on_accounts(model).sample(20_000, seed=0)
    for name, value, within in [
        ("fraud", True, 0.006),
        ("plan", "plus", 0.015),
        ("plan", "max", 0.005),
        ("balance", 0.0, 0.03),
        ("sparse", None, 0.02),
        ("amount", None, 0.03),
    ]:
        made, true = (table[name].to_pylist().count(value) / len(table) for table in (rows, real))
        assert made == pytest.approx(true, abs=within), name
    assert rows["amount"].is_null().equals(pc.equal(rows["status"], "open"))


@pytest.mark.parametrize(
    "table",
    [
        {"only": np.arange(200) % 7 * 0.5},
        {"x": np.sin(np.arange(200)), "y": np.cos(np.arange(200))},
        {"colour": ["red", "blue"] * 100, "flag": [True] * 50 + [False] * 150},
        {"constant": ["same"] * 200},
        {"x": [0.1, 2.5, 3.7, 1.1, 9.0], "n": [1, 2, 3, 4, 5], "word": list("aabbc")},
        {"x": [0.5], "word": ["a"]},
    ],
    ids=["one column", "no discrete", "no numeric", "nothing to learn", "five rows", "one row"],
)
def test_degenerate_tables_fit(model, table):
    rows = fit(table, model).sample(9, seed=0)
    assert (rows.schema, len(rows)) == (pa.table(table).schema, 9)


def test_exactly_the_rows_asked_for(model):
    counts = [0, 1, 7, 65]
    assert [len(on_accounts(model).sample(rows)) for rows in counts] == counts


def test_seeds_alone_decide_the_rows(model):
    def global_state():
        legacy = np.random.get_state()[1].tobytes()  # noqa: NPY002
        return random.getstate(), legacy, torch.get_rng_state().tolist()

    before, table = global_state(), accounts(300)
    first, second = fit(table, model), fit(table, model)
    rows = first.sample(50, seed=1)
    assert second.sample(50, seed=1) == rows
    assert first.sample(50, seed=2) != rows
    assert first.sample(50) != first.sample(50)
    assert global_state() == before


def test_a_target_changes_the_rows_only_of_the_gans_that_read_it(model):
    table = accounts(300).select(["status", "age"]).append_column("flag", [[True, False] * 150])
    plain, aimed = (fit(table, model, target=name).sample(50, seed=1) for name in (None, "flag"))
    assert (plain != aimed) == (model in ("ctgan", "octgan", "tablegan"))


def test_a_saved_model_draws_the_same_rows(model, tmp_path):
    fitted = on_types(model)[0]
    fitted.save(tmp_path)
    loaded = Synthesizer.load(tmp_path)
    again, rows = (one.sample(40, seed=3).drop_columns("special") for one in (loaded, fitted))
    assert again == rows  # NaN would not equal itself.
    assert (loaded.treatments, loaded.relations) == (fitted.treatments, fitted.relations)


@pytest.mark.parametrize(
    ("where", "test"),
    [
        (["plan=plus"], lambda row: row["plan"] == "plus"),
        (["age=40"], lambda row: row["age"] == 40),
        (["amount>=50", "amount<80.5"], lambda row: 50 <= row["amount"] < 80.5),
        (["amount=null"], lambda row: row["amount"] is None and row["status"] == "open"),
        (["sparse!=null", "fraud=true"], lambda row: row["sparse"] is not None and row["fraud"]),
    ],
)
def test_every_row_meets_the_conditions(model, where, test):
    rows = on_accounts(model).sample(100, seed=0, where=where).to_pylist()
    assert sum(map(test, rows)) == len(rows) == 100


@pytest.mark.parametrize("where", [["age>200"], ["plan=gold"], ["status=open", "amount>1"]])
def test_a_condition_that_no_row_can_meet_is_named(model, where):
    with pytest.raises(InputError, match=where[0]):
        on_accounts(model).sample(10, where=where)
