"""What holds between a row, the row before and its parent is kept, and the gate checks it."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer, InputError, SourceInvalidError
from synth.constraints.absence import absent_in_families
from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.scorecard import score_dataset
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from tests.shop import QUICK

NEXT = {
    None: ["new"],
    "new": ["active", "active", "void"],
    "active": ["paused", "ended"],
    "paused": ["active"],
    "void": [None],
    "ended": [None],
}
RULES = [
    {"order": ["fee", "people.limit"]},
    {"null_in": "discount", "when": "people.tier=basic"},
    {"sum": ["fee", "unused"], "equals": "people.limit"},
]
SCHEMA = {
    "root": "people",
    "tables": {
        "people": {"key": "id"},
        "terms": {"parents": {"id": "people"}, "order": "start", "rules": RULES},
    },
}
DAY = pd.Timedelta(days=1)


def contracts(count=400, seed=0):
    """Terms abut, visits never overlap, a meter rises, and only gold members get a lounge."""
    rng, people, terms = np.random.default_rng(seed), [], []

    def word():
        return "".join(rng.choice(list("abcdefgh"), 12))

    for at in range(seed * 10_000, seed * 10_000 + count):
        tier, limit, home = rng.choice(["basic", "gold"]), int(rng.integers(200, 900)), word()
        start, state, own = pd.Timestamp("2015-01-01") + int(rng.integers(2000)) * DAY, "new", []
        meter, town = int(rng.integers(5000)), f"town {rng.integers(20)}"
        while state:
            end, fee = start + int(rng.integers(10, 60)) * DAY, int(rng.integers(limit // 2, limit))
            is_home, meter = rng.random() < 0.7, meter + int(rng.integers(900))
            own.append(
                {
                    "id": at,
                    "start": start,
                    "end": end,
                    "state": state,
                    "meter": meter,
                    "fee": fee,
                    "unused": limit - fee,
                    "perk": rng.choice(["none", "wifi", "lounge"][: 2 + (tier == "gold")]),
                    "discount": None if tier == "basic" else int(rng.integers(1, 4)),
                    "ship_to": home if is_home else word(),
                    "ship_town": town if is_home else f"town {rng.integers(20)}",
                }
            )
            start, state = end + DAY, rng.choice(NEXT[state])
        ends = {"outcome": own[-1]["state"], "peak": max(row["fee"] for row in own)}
        people.append({"id": at, "tier": tier, "limit": limit, "home": home, "town": town} | ends)
        terms += own
    return {"people": pd.DataFrame(people), "terms": pd.DataFrame(terms)}


@cache
def drawn():
    with TemporaryDirectory() as folder:
        DatabaseSynthesizer(**SCHEMA, **QUICK).fit(contracts()).save(Path(folder) / "model")
        made = DatabaseSynthesizer.load(Path(folder) / "model").sample(600, seed=1)
    rows = made["terms"].to_pandas().merge(made["people"].to_pandas())
    assert rows.id.nunique() == 600
    return rows, rows.groupby("id").shift(), rows.groupby("id").tail(1)


def test_a_history_starts_steps_and_ends_as_real_ones_do():
    rows, before, last = drawn()
    steps = set(
        zip(before.state.astype(object).where(before.state.notna(), None), rows.state, strict=True)
    )
    assert steps == {(was, now) for was in NEXT for now in NEXT[was] if now}
    assert set(last.state) == {"void", "ended"}
    real = contracts()["terms"]
    shares = [one.state.value_counts(normalize=True) for one in (rows, real)]
    assert (shares[0] - shares[1]).abs().max() < 0.04
    assert len(rows) / 600 == pytest.approx(len(real) / 400, rel=0.15)


def test_a_reading_only_rises_and_periods_abut():
    rows, before, _ = drawn()
    assert not (rows.meter < before.meter).any()
    assert set((rows.start - before.end).dropna()) == {DAY}


def test_a_parent_has_its_last_and_its_greatest_child_and_no_excluded_one():
    rows, _, last = drawn()
    assert (last.outcome == last.state).all()
    assert (rows.peak == rows.groupby("id").fee.transform("max")).all()
    assert set(rows.tier[rows.perk == "lounge"]) == {"gold"}


def test_rules_reach_the_parent():
    rows = drawn()[0]
    assert (rows.fee + rows.unused == rows.limit).all()
    assert rows.discount[rows.tier == "basic"].isna().all()


def test_a_usual_copy_keeps_its_share():
    rows = drawn()[0]
    assert (rows.ship_to == rows.home).mean() == pytest.approx(0.7, abs=0.06)
    assert (rows.ship_town == rows.town).mean() == pytest.approx(0.715, abs=0.06)
    assert not rows.ship_to.isin(contracts()["terms"].ship_to).any()


def test_a_made_up_column_copies_no_learned_one_and_may_have_no_rows():
    terms = {"parents": {"id": "people"}, "columns": {"ship_town": "last_name"}}
    real = contracts(150)
    real["terms"] = real["terms"][["id", "ship_town"]]
    real["people"] = real["people"][["id", "town"]].assign(has_terms=True)
    idle = real["people"].assign(id=lambda people: people.id + 1000, has_terms=False)
    real["people"] = pd.concat([real["people"], idle], ignore_index=True)
    model = DatabaseSynthesizer(root="people", tables=SCHEMA["tables"] | {"terms": terms}, **QUICK)
    made = model.fit(real).sample(200, seed=1)["terms"].to_pandas()
    assert len(made) > 100
    assert not made.ship_town.str.startswith("town").any()
    assert any(not len(model.sample(1, seed=seed)["terms"]) for seed in range(8))


def stays(count=200):
    rng, rows = np.random.default_rng(0), []
    for at in range(count):
        start = first = pd.Timestamp("2015-01-01") + int(rng.integers(3000)) * DAY
        for _ in range(rng.integers(2, 6)):
            end = start + int(rng.integers(1, 90)) * DAY
            rows.append((at, first - 3 * DAY, start, end))
            start = end + int(rng.integers(1, 9)) * DAY
    return pd.DataFrame(rows, columns=["who", "joined", "start", "end"])


def test_periods_in_file_order_never_overlap_and_keep_a_rule_on_a_fixed_column():
    rules = [{"order": ["joined", "start"], "strict": True}]
    model = DatabaseSynthesizer(history={"of": "who"}, rules=rules, **QUICK)
    rows = model.fit(stays()).sample(200, seed=1).to_pandas()
    gaps = (rows.start - rows.groupby("who").end.shift()).dropna()
    assert len(gaps) > 400
    assert gaps.between(DAY, 8 * DAY).all()
    assert (rows.joined < rows.start).all()


def test_only_the_last_period_is_open():
    real, never = stays().astype({"end": "datetime64[s]"}), pd.Timestamp("2200-12-31")
    real.loc[real.groupby("who").tail(1).index, "end"] = never
    model = DatabaseSynthesizer(history={"of": "who", "order": "start"}, **QUICK)
    rows = model.fit(real).sample(200, seed=1).to_pandas()
    assert ((rows.end == never) == ~rows.who.duplicated(keep="last")).all()
    assert len(rows) == pytest.approx(len(real), rel=0.1)


@pytest.mark.parametrize(
    ("table", "rule", "error", "words"),
    [
        (stays(1), {"range": "start", "min": "2000-01-01"}, InputError, "those of 1 person"),
        (stays(), {"order": ["start", "joined"]}, SourceInvalidError, "break the rule"),
        (stays(), {"unique": ["start", "joined"]}, InputError, "unique cannot join"),
    ],
)
def test_a_history_that_cannot_be_learned_says_why(table, rule, error, words):
    with pytest.raises(error, match=words):
        DatabaseSynthesizer(history={"of": "who"}, rules=[rule], **QUICK).fit(table)


def test_one_family_changes_no_exclusion_and_few_show_none():
    def absent(held):
        return absent_in_families(held, (held.sum(1), held.sum(0)), 5, 10)

    held = np.array([[0, 90, 0], [0, 0, 80], [70, 0, 60]])
    assert (absent(held) == (held == 0)).all()
    assert (absent(held + np.diag([1, 0, 0])) == (held == 0)).all()
    assert not absent(held // 10).any()


def failures(made, source=contracts, schema=SCHEMA):
    sides = [
        {n: pa.Table.from_pandas(t) for n, t in one.items()}
        for one in (source(), source(200, 1), made)
    ]
    spec = DatabaseSpec.parse(schema)
    scores = score_dataset(*sides, decide_dataset(sides[0], spec))
    return judge(scores, GatePolicy(), made_by=spec).failures


def test_the_gate_passes_fresh_rows_and_names_each_planted_fault():
    made = contracts(seed=2)
    assert not failures(made)
    people, terms = made["people"], made["terms"]
    is_hit = np.random.default_rng(0).random(len(terms)) < 0.15
    terms.loc[is_hit, "state"] = "paused"
    terms.loc[is_hit, "meter"] //= 3
    terms.loc[is_hit, "end"] += DAY
    terms.loc[is_hit, "perk"] = "lounge"
    terms.loc[0, "unused"] += 1
    terms["ship_to"] = terms.ship_to.str[::-1]
    people["peak"] -= 1
    found = failures(made)
    said = " ".join(one.finding for one in found if one.check.startswith("broken"))
    for words in (
        "'state' rarely or never occur with some of 'state' of the row before",
        "'state' rarely or never occur with some of its place among its parent's rows.",
        "never occur with some of its place among its parent's rows from the end",
        "'meter' of the row before <= 'meter'",
        "'start' = 'end' of the row before + a constant",
        "'perk' rarely or never occur with some of 'tier' of people",
        "'peak' is the greatest 'fee'",
        "It must hold that 'people.limit' = 'fee' + 'unused'",
    ):
        assert words in said
    assert ("share that copies the parent", "ship_to") in {(f.check, f.column) for f in found}


def rentals(count=400, seed=0):
    """No two of a person's overlap, and none costs more than the person's limit."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(count), 4)
    days = rng.integers(3000, size=(count, 1)) + rng.integers(1, 60, (count, 8)).cumsum(1)
    start, end = (pd.to_datetime(own, unit="D") for own in days.reshape(-1, 2).T)
    ids, limit = np.arange(count) + seed * 10_000, rng.integers(200, 900, count)
    fee = rng.integers(limit[who] // 2, limit[who])
    return {
        "people": pd.DataFrame({"id": ids, "limit": limit}),
        "terms": pd.DataFrame({"id": ids[who], "start": start, "end": end, "fee": fee}),
    }


def test_the_gate_names_overlapping_periods_and_a_broken_bound_that_no_rule_states():
    terms = {"parents": {"id": "people"}, "order": "start"}
    schema, made = SCHEMA | {"tables": SCHEMA["tables"] | {"terms": terms}}, rentals(seed=2)
    assert not failures(made, rentals, schema)
    made["terms"].loc[::7, "end"] += 40 * DAY
    made["terms"].loc[::7, "fee"] += 150
    found = failures(made, rentals, schema)
    said = " ".join(one.finding for one in found if one.check == "broken link")
    assert "'end' of the row before < 'start'" in said
    assert "'fee' <= 'limit' of people" in said


def test_a_number_that_may_be_an_id_keeps_off_its_real_values_though_it_is_often_a_copy():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(300), 6)
    usual, other = (np.exp(rng.normal(10, 0.5, count)).astype(int) for count in (300, len(who)))
    paid = np.where(rng.random(len(who)) < 0.7, usual[who], other)
    real = {
        "people": pd.DataFrame({"id": range(300), "usual": usual}),
        "terms": pd.DataFrame({"id": who, "paid": paid}),
    }
    tables = SCHEMA["tables"] | {"terms": {"parents": {"id": "people"}}}
    made = DatabaseSynthesizer(root="people", tables=tables, **QUICK).fit(real).sample(600, seed=1)
    rows = made["terms"].to_pandas().merge(made["people"].to_pandas())
    assert not rows.paid.isin(paid).any()
    assert (rows.paid == rows.usual).mean() == pytest.approx(0.7, abs=0.06)
