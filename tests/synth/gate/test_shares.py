"""Fresh real rows at the shares pass, and a leak in one class is refused."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from synth import InputError, Spec, evaluate
from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.classes import Classes
from synth.metrics.conditioned import under_conditions
from synth.metrics.scorecard import score_dataset
from synth.metrics.series import with_difference
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from synth.spec.reading import dump_spec, parse_spec
from tests.shop import SCHEMA, shop, statements

HALF = {"fraud": {True: 0.5}}


def payments(honest, frauds, seed):
    """Frauds are larger, and closer together."""
    rng, fraud = np.random.default_rng(seed), np.arange(honest + frauds) >= honest
    numbers = rng.normal(2 * fraud, 1 - 0.5 * fraud, (4, len(fraud))).round(4)
    return pa.table([fraud, *numbers], names=["fraud", *"abcd"])


TRAIN, HOLDOUT, FRESH = payments(3920, 80, 0), payments(980, 20, 1), payments(600, 600, 2)
FRAUDS = TRAIN.filter(TRAIN["fraud"])


@cache
def decided():
    return decide_dataset({"rows": TRAIN}, DatabaseSpec())


def scored(rows, shares=HALF):
    return score_dataset(*({"rows": t} for t in (TRAIN, HOLDOUT, rows)), decided(), shares=shares)


def failed(scores):
    return {check.check for check in judge(scores, GatePolicy()).failures}


def with_frauds(frauds):
    """In place of as many of the fresh ones."""
    return pa.concat_tables([FRESH[: len(FRESH) - len(frauds)], frauds])


def blurred(rows):
    noise = np.random.default_rng(0).normal(0, 0.002, (4, len(rows)))
    return pa.table([rows["fraud"], *(np.array(rows.columns[1:]) + noise)], schema=rows.schema)


def test_fresh_rows_pass_only_at_the_shares_that_they_have():
    scores = scored(FRESH)
    assert failed(scores) == set()
    assert (scores.rows.train, scores.thinned.train, scores.thinned.holdout) == (4000, 160, 40)
    assert "shape error" in failed(scored(payments(1176, 24, 3)))
    plain = scored(FRESH, shares=None)
    assert "shape error" in failed(plain)
    assert plain.basis != scores.basis  # So neither counts as a regression from the other.


def test_a_blurred_copy_of_a_rare_class_is_found_among_its_own():
    rows = with_frauds(blurred(FRAUDS))
    assert "membership by distance" in failed(scored(rows))
    assert "membership by distance" not in failed(scored(rows, shares=None))


@pytest.mark.parametrize(("people", "times"), [(6, 1), (1, 150)])
def test_a_few_people_of_a_rare_class_are_found(people, times):
    copies = blurred(FRAUDS.take(np.arange(people).repeat(times)))
    assert "copies of a few people" in failed(scored(with_frauds(copies)))


def test_a_few_people_are_found_among_many_rows_at_the_sources_shares_too():
    real = [{"rows": payments(rows, 0, seed)} for seed, rows in [(4, 200), (5, 50)]]
    fresh, decisions = payments(2000, 0, 6), decide_dataset(real[0], DatabaseSpec())

    def checks(rows):
        return failed(score_dataset(*real, {"rows": rows}, decisions))

    assert checks(fresh) == set()
    assert checks(pa.concat_tables([real[0]["rows"][:8], fresh])) == {"copies of a few people"}


def test_a_slip_in_a_common_record_is_no_copy_of_whoever_has_it():
    def rows(others, common, slipped, seed):
        last = pa.array([2.0] * common + [2.1] * slipped)
        fixed = [np.full(len(last), value) for value in (False, 2.0, 2.0, 2.0)]
        return {
            "rows": pa.concat_tables(
                [payments(others, 0, seed), pa.table([*fixed, last], TRAIN.schema.names)]
            )
        }

    train, holdout = rows(200, 200, 1, 4), rows(50, 50, 0, 5)
    decisions = decide_dataset(train, DatabaseSpec())
    scores = score_dataset(train, holdout, rows(1000, 850, 150, 6), decisions)
    assert "copies of a few people" not in failed(scores)


def test_rows_of_a_narrow_condition_may_crowd_the_few_people_who_meet_it():
    real = [{"rows": payments(honest, 1 - seed, seed)} for seed, honest in enumerate([200, 50])]
    rows = {"rows": payments(0, 600, 6)}
    scores = score_dataset(*real, rows, decide_dataset(real[0], DatabaseSpec()))
    assert "copies of a few people" in failed(scores)
    assert "copies of a few people" not in failed(under_conditions(scores, None))


def test_copies_of_rows_that_thinning_leaves_out_are_found():
    kept = Classes(HALF, {"rows": TRAIN}, decided()).thinned({"rows": TRAIN}, 0)["rows"]
    others = TRAIN.filter(pc.invert(pc.is_in(TRAIN["a"], kept["a"])))[:60]
    assert "copied rows" in failed(scored(pa.concat_tables([others, FRESH[60:]])))


@pytest.mark.slow
def test_the_rows_that_a_release_adds_are_attacked_by_class_too():
    real, whole = [{"rows": TRAIN}, {"rows": HOLDOUT}], scored(FRESH)
    for frauds, expected in [(FRESH[600:680], set()), (blurred(FRAUDS), {"membership"})]:
        added = {"rows": pa.concat_tables([FRESH[:80], frauds])}
        scores = with_difference(whole, real, real, added, {"rows": FRESH}, decided(), 0, HALF)
        assert {name.split()[0] for name in failed(scores)} & {"membership"} == expected
        assert bool(failed(scores)) == bool(expected)


@pytest.mark.slow
def test_evaluate_takes_shares_and_its_report_says_so():
    found = evaluate(TRAIN, FRESH, holdout=HOLDOUT, shares=HALF)
    assert found.passed
    assert "fraud is True in 50%" in found._repr_html_()


@pytest.mark.slow
def test_histories_are_judged_by_their_people():
    spec = DatabaseSpec.parse({"history": {"of": "account", "order": "day"}})
    train, holdout, fresh = (
        {"rows": statements(n, seed)} for seed, n in enumerate([400, 150, 900])
    )
    decisions, shares = decide_dataset(train, spec), {"region": {"east": 0.8}}
    classes = Classes(shares, train, decisions)

    def checks(rows):
        return failed(score_dataset(train, holdout, rows, decisions, shares=shares))

    assert checks(classes.thinned(fresh, 0)) == set()
    copy = classes.thinned(train, 0)["rows"]
    copy = copy.set_column(0, "account", pc.add(copy["account"], 10**6))
    assert "copied families" in checks({"rows": copy})


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        ({"frod": {True: 0.5}}, "'frod' is no learned column; did you mean 'fraud'"),
        ({"fraud": {"maybe": 0.5}}, "no such value"),
        ({"fraud": {None: 0.5}}, "too few people have fraud=null"),
        ({"fraud": {True: 0.5, False: 0.3}}, "too few people have another fraud"),
    ],
)
def test_shares_that_the_table_cannot_have(shares, cause):
    with pytest.raises(InputError, match=cause):
        scored(FRESH, shares)


def test_a_class_is_counted_in_people():
    who = np.where(TRAIN["fraud"], np.arange(len(TRAIN)) % 9, 9 + np.arange(len(TRAIN)))
    tables = {"rows": TRAIN.append_column("who", pa.array(who))}
    decisions = decide_dataset(tables, DatabaseSpec(protection={"person": "who"}))
    with pytest.raises(InputError, match="too few people have fraud=True"):
        Classes(HALF, tables, decisions).check_sizes(tables)


def test_shares_of_a_database_are_on_its_root():
    tables = shop(120)
    with pytest.raises(InputError, match="'line' is no learned column of customers"):
        Classes({"line": {1: 0.5}}, tables, decide_dataset(tables, DatabaseSpec(**SCHEMA)))


def test_a_spec_keeps_each_value_as_it_is_written():
    spec = parse_spec("source: t\nshares: {left: {Yes: 0.5, true: .1, 007: 0.1, null: 0}}")
    assert spec.shares == {"left": {"Yes": 0.5, "true": 0.1, "007": 0.1, "null": 0}}
    assert parse_spec(dump_spec(spec)) == spec
    assert Spec(source="t", shares={"a": {1: 0.5, None: 0.5}}).shares == {
        "a": {"1": 0.5, "null": 0.5}
    }


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        ("{fraud: 0.5}", "by column and then by value"),
        ("{fraud: {}}", "by column and then by value"),
        ("{fraud: {true: 50}}", "add up to 1 at most"),
        ("{fraud: {true: nan}}", "from 0 to 1"),
        ("{fraud: {true: half}}", "shares.fraud.true: .* number"),
        ("{fraud: {true: 0.5}, online: {true: 0.5}}", "one column at a time"),
    ],
)
def test_bad_shares_are_refused_as_the_spec_is_read(shares, cause):
    with pytest.raises(InputError, match=cause):
        parse_spec(f"source: t\nshares: {shares}")
