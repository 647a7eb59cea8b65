import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth import InputError, Synthesizer
from synth.errors import SourceInvalidError
from synth.fitting.rules import broken_rows
from synth.sampling import sampler
from synth.spec.fitting import FitSpec
from tests.synth.quick_fits import EVERY_MODEL, fit, stored_text

CLOCK_CHANGE = int(dt.datetime(2024, 10, 27, 1, tzinfo=dt.UTC).timestamp())
CITIES = [("TX", "Austin"), ("TX", "Paris"), ("OH", "Akron"), ("OH", "Paris"), ("UT", "Provo")]
RULES = [
    {"range": "age", "min": 18, "max": "65"},
    {"order": ["start", "end"], "strict": True},
    {"order": ["bid", "ask"], "strict": True},
    {"order": ["seen", "due"]},
    {"sum": ["net", "tax"], "equals": "gross"},
    {"combination": ["state", "city"]},
    {"null_in": "closed", "when": "age < 30"},
    {"unique": ["age", "net"]},
]


def parsed(rule):
    return FitSpec.parse({"rules": [rule]}).rules[0]


def orders(rows=1000):
    rng = np.random.default_rng(0)
    start, bid = CLOCK_CHANGE + rng.integers(-9000, 9000, rows), rng.integers(100, 9000, rows)
    net, tax = rng.permutation(50_000)[:rows], rng.integers(0, 900, rows)
    day, age = 19_800 + rng.integers(0, 300, rows), rng.integers(18, 66, rows)
    state, city = np.array(CITIES)[rng.integers(5, size=rows)].T
    zoned, is_open = pa.timestamp("s", "Europe/Berlin"), (age < 30) | (rng.random(rows) < 0.2)
    return pa.table(
        {
            "age": age,
            "start": pa.array(start, zoned),
            "end": pa.array(start + rng.integers(1, 3000, rows), zoned),
            "bid": (bid / 100).astype("f4"),
            "ask": ((bid + 1) / 100).astype("f4"),
            "seen": pa.array(day * 86_400 + 43_200, pa.timestamp("s")),
            "due": pa.array((day + rng.integers(0, 2, rows)).astype("i4"), pa.date32()),
            "net": pa.array([Decimal(int(n)) / 100 for n in net], pa.decimal128(18, 2)),
            "tax": tax / 100,
            "gross": pa.array((net + tax) / 100, mask=rng.random(rows) < 0.1),
            "state": state,
            "city": city,
            "closed": pa.array(start + rng.integers(10**7, size=rows), zoned, mask=is_open),
        }
    )


@pytest.mark.parametrize(
    ("model", "relations"), [*((model, False) for model in EVERY_MODEL), ("clbn", True)]
)
def test_rules_hold_in_the_written_file(model, relations, tmp_path):
    fit(orders(), model, rules=RULES, relations=relations, seed=2).save(tmp_path)
    pq.write_table(Synthesizer.load(tmp_path).sample(1500, seed=0), tmp_path / "rows")
    table = pq.read_table(tmp_path / "rows")
    rows = table.to_pylist()
    for row in rows:
        assert 18 <= row["age"] <= 65
        assert row["start"].timestamp() < row["end"].timestamp()
        assert row["bid"] < row["ask"]
        assert row["seen"].date() <= row["due"]
        assert row["gross"] is None or row["gross"] == round(float(row["net"]) + row["tax"], 2)
        assert (row["state"], row["city"]) in CITIES
        assert row["age"] >= 30 or row["closed"] is None
    assert len({(row["age"], row["net"]) for row in rows}) == len(rows) == 1500
    assert any(row["seen"].date() == row["due"] for row in rows)
    assert 0.05 < table["gross"].null_count / len(rows) < 0.15
    assert not any(broken_rows(parsed(rule), table, orders()).any() for rule in RULES)


NOON = dt.datetime(2024, 5, 1, 12)


@pytest.mark.parametrize(
    ("rule", "columns", "broken"),
    [
        ({"range": "a", "max": 2.5}, {"a": [2.5, 2.51, None, np.nan, np.inf, -np.inf]}, [1, 4]),
        ({"range": "a", "min": "2024-05-01"}, {"a": [NOON, NOON - dt.timedelta(1)]}, [1]),
        ({"order": ["a", "b"]}, {"a": [NOON] * 2, "b": [NOON.date(), dt.date(2024, 4, 30)]}, [1]),
        ({"order": ["a", "b", "c"]}, {"a": [1, 1, 2], "b": [1, 3, None], "c": [1.5, 2, 0]}, [1]),
        ({"order": ["a", "b"], "strict": True}, {"a": [2**60] * 2, "b": [2**60, 2**60 + 1]}, [0]),
        (
            {"sum": ["a", "b"], "equals": "c"},
            {"a": [0.1, 0.1, None, 1], "b": [0.2] * 4, "c": [0.1 + 0.2, 0.31, 5, None]},
            [1],
        ),
        (
            {"sum": "a", "minus": "b", "equals": "c"},
            {"a": [1.5] * 2, "b": [0.5, 1], "c": [1, 1]},
            [1],
        ),
        (
            {"sum": ["a", "b"], "equals": "c"},
            {"a": [NOON] * 2, "b": [dt.timedelta(0), dt.timedelta(1)], "c": [NOON] * 2},
            [1],
        ),
        (
            {"combination": ["a", "b"], "allowed": [["x", 1], ["y", 2], ["absent", 1]]},
            {"a": ["x", "x", "y", None], "b": [1, 2, 2, 9]},
            [1],
        ),
        ({"null_in": "a", "when": "b=x"}, {"a": [None, 1, None], "b": ["x", "x", "y"]}, [1]),
        ({"null_in": "a", "when": "b=x", "exactly": True}, {"a": [None, 1], "b": ["y"] * 2}, [0]),
        ({"null_in": "a", "when": "b=null"}, {"a": ["p", "q"], "b": [None, 1]}, [0]),
        ({"unique": ["a", "b"]}, {"a": [1, 1, 1, None, None], "b": list("xyxzz")}, [2]),
    ],
)
def test_the_rows_that_break_a_rule(rule, columns, broken):
    assert np.flatnonzero(broken_rows(parsed(rule), pa.table(columns))).tolist() == broken


def test_a_combination_that_the_source_lacks_is_broken():
    source, table = (
        pa.table({"a": ["x", "y"], "b": [1, 2]}),
        pa.table({"a": ["y"] * 2, "b": [1, 2]}),
    )
    assert broken_rows(parsed({"combination": ["a", "b"]}), table, source).tolist() == [True, False]


def test_a_few_broken_source_rows_are_counted_and_not_learned(caplog):
    table = pa.table({"age": [-1] * 5 + list(range(100)) * 250})
    rule = {"range": "age", "min": 0}
    fitted = fit(table, rules=[rule])
    assert "5 of 25,005 source rows (0.02%) break the rule 0 <= 'age'" in caplog.text
    assert min(fitted.sample(50_000, seed=0)["age"].to_pylist()) == 0
    assert fitted.relations == ["0 <= 'age'"]
    with pytest.raises(SourceInvalidError, match=r"5 of 25,005 .* tolerance is 0.01%"):
        fit(table, rules=[rule | {"tolerance": 0.0001}])


def test_a_rule_that_is_also_discovered_is_told_once():
    rules = [{"order": ["start", "end"]}, {"sum": "gross", "minus": "tax", "equals": "net"}]
    table = orders().select(["start", "end", "net", "tax", "gross"])
    told = [
        words for words in fit(table, rules=rules).relations if "'end'" in words or " = " in words
    ]
    assert told == ["'start' <= 'end'", "'net' = 'gross' - 'tax'"]


def test_a_rare_combination_is_neither_kept_nor_drawn():
    table = {"a": ["x"] * 50 + ["y"] * 52, "b": ["p"] * 50 + ["q"] * 50 + ["p"] * 2}
    rows = fit(table, rules=[{"combination": ["a", "b"]}]).sample(500, seed=0).to_pylist()
    assert {(row["a"], row["b"]) for row in rows} == {("x", "p"), ("y", "q")}


def test_a_float32_sum_holds_to_its_precision():
    a, b = np.random.default_rng(0).normal(size=(2, 500)).astype("f4")
    rule = {"sum": ["a", "b"], "equals": "c"}
    rows = fit({"a": a, "b": b, "c": a + b}, rules=[rule]).sample(500, seed=0)
    assert np.allclose(rows["a"].to_numpy() + rows["b"].to_numpy(), rows["c"], atol=1e-6)
    assert not broken_rows(parsed(rule), rows).any()


def test_unique_values_stay_unique_across_shards(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_BLOCK_ROWS", 100)
    table = {"shop": np.arange(2000) % 40, "day": np.arange(2000) // 40, "id": np.arange(2000)}
    fitted = fit(table, rules=[{"unique": ["shop", "day"]}])
    shards = [
        block for at in range(3) for block in fitted.sample_blocks(950, seed=1, shard=(at, 3))
    ]
    rows = pa.concat_tables(shards)
    assert rows == fitted.sample(950, seed=1)
    assert len(rows.group_by(["shop", "day"]).aggregate([])) == len(rows["id"].unique()) == 950
    with pytest.raises(InputError, match="'shop' and 'day' ran out of unused values"):
        fitted.sample(2500, seed=1)
    with pytest.raises(InputError, match="cannot be kept unique in a sample this large"):
        fitted.sample(3300, seed=1)


def test_a_unique_rule_makes_made_up_codes_a_key(tmp_path):
    codes = [f"A{number:03d}" for number in range(300)] + ["A000"]
    table = {"code": codes, "day": np.arange(301) % 7}
    fitted = fit(table, rules=[{"unique": ["code", "day"]}])
    assert len(fitted.sample(5000, seed=0)["code"].unique()) == 5000
    assert "A299" not in stored_text(fitted, tmp_path)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"rang": "age"}, "rules.0: unknown kind of rule; did you mean 'range'"),
        ({"range": "age"}, "needs min, max or both"),
        ({"range": "age", "mni": 1}, "did you mean 'min'"),
        ({"range": "Age", "min": 1}, "no column 'Age'; did you mean 'age'"),
        ({"range": "age", "min": "old"}, "not a number"),
        ({"range": "age", "min": 9, "max": 1}, "min is above max"),
        ({"order": ["age", "age"]}, "names one column twice"),
        ({"order": ["age", "start"]}, "a number cannot be compared with a timestamp"),
        ({"order": ["age", "city"]}, "'city' holds neither numbers nor times"),
        ({"sum": ["age", "start"], "equals": "end"}, "numbers cannot be added to times"),
        ({"combination": ["state", "city"], "allowed": [["TX"]]}, "needs 2 values"),
        ({"null_in": "closed", "when": "young"}, "write when as COLUMN=VALUE"),
        ({"null_in": "closed", "when": "stat=TX"}, "did you mean 'state'"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, message):
    with pytest.raises(InputError, match=message):
        fit(orders(50), rules=[rule])


@pytest.mark.parametrize(("role", "message"), [("key", "are made up"), ("drop", "no column 'age'")])
def test_a_rule_needs_learned_columns(role, message):
    with pytest.raises(InputError, match=message):
        fit(orders(50), columns={"age": role}, rules=[{"range": "age", "min": 0}])


@pytest.mark.parametrize(
    "rule", [{"order": ["a", "b"], "strict": True}, {"sum": ["a", "c"], "equals": "b"}]
)
def test_a_rule_on_too_few_rows_gives_nulls_or_names_the_column_that_cannot_be_null(rule):
    low, gap = np.arange(1, 13) * 1000, np.arange(1, 13)
    table = pa.table({"a": low, "b": low + gap, "c": gap})
    assert fit(table, rules=[rule]).sample(3, seed=0)["b"].null_count == 3
    required = pa.schema([field.with_nullable(False) for field in table.schema])
    with pytest.raises(InputError, match="cannot be null, and has too few rows"):
        fit(table.cast(required), rules=[rule])
