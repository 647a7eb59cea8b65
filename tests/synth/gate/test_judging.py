"""The gate on tables whose faults are known."""

import numpy as np
import pyarrow as pa
import pytest

from synth.gate import Verdict, judge
from synth.metrics.scorecard import Scorecard, score
from synth.spec.columns import ColumnSpec, Protection
from synth.spec.gate import GatePolicy
from tests.synth.gate.tables import FRESH, HOLDOUT, ROWS, TRAIN, failed, people, replaced, shuffled


@pytest.mark.parametrize("seed", range(3, 8))
def test_fresh_rows_pass(seed):
    assert failed(people(ROWS, seed)) == set()


def test_a_copy_is_refused_even_under_new_keys():
    checks = {check for check, _ in failed(replaced(TRAIN, id=FRESH["id"]))}
    assert checks >= {"copied rows", "near copies", "membership by distance"}


def test_a_noisy_copy_is_refused():
    noise = np.random.default_rng(0).normal(1, 0.005, ROWS)
    noisy = replaced(TRAIN, id=FRESH["id"], income=TRAIN["income"].to_numpy() * noise)
    checks = {check for check, _ in failed(noisy)}
    assert "copied rows" not in checks
    assert checks >= {"near copies", "membership by distance", "membership by density ratio"}


def test_one_training_row_in_twenty_is_refused():
    mixed = pa.concat_tables([TRAIN[: ROWS // 20], FRESH[ROWS // 20 :]])
    assert ("copied rows", None) in failed(replaced(mixed, id=FRESH["id"]))


@pytest.mark.parametrize(
    ("columns", "finding"),
    [
        ({"bonus": np.zeros(ROWS)}, ("lost variety", "bonus")),
        ({"rating": FRESH["rating"].fill_null(0.1)}, ("lost nulls", "rating")),
        ({"region": np.resize(["north", "south"], ROWS)}, ("lost category", "region")),
        ({"rating": pa.compute.add(FRESH["rating"], 1)}, ("shape error", "rating")),
        ({"id": TRAIN["id"]}, ("replayed values", "id")),
        ({"id": np.arange(ROWS).clip(1)}, ("repeated keys", "id")),
    ],
)
def test_one_bad_column_is_named(columns, finding):
    findings = failed(replaced(FRESH, **columns))
    assert finding in findings
    assert {column for _, column in findings} <= {finding[1], None}


def test_shuffled_columns_are_refused():
    assert ("lost dependence", None) in failed(shuffled(FRESH, FRESH.column_names))


def test_natural_duplicates_pass_and_do_not_hide_copies():
    def mostly_alike(seed, rows):
        table = people(rows, seed).drop_columns("id")
        common = people(20, 99).drop_columns("id").take(np.arange(rows * 3) % 20)
        return pa.concat_tables([table, common])

    train, holdout, fresh = mostly_alike(0, 1000), mostly_alike(1, 250), mostly_alike(2, 1000)
    assert failed(fresh, train, holdout) == set()
    mixed = pa.concat_tables([train[:50], fresh[50:]])
    assert ("copied rows", None) in failed(mixed, train, holdout)


def test_protection_does_not_count_against_a_table():
    """A third of the rows hold a rare code, and only a few extreme rows are not zero."""

    def with_rarities(table, protected):
        rows = np.arange(len(table))
        rare = np.full(len(table), "(other)") if protected else np.char.add("c", rows.astype(str))
        fee = np.where((rows < 5) & ~np.bool(protected), rows + 1.5, 0.0)
        return replaced(table, code=np.where(rows % 3, "usual", rare), fee=fee)

    train, holdout = with_rarities(TRAIN, False), with_rarities(HOLDOUT, False)
    assert failed(with_rarities(people(10 * ROWS, 2), True), train, holdout) == set()


def test_sequential_keys_that_meet_real_ones_by_accident_pass():
    ids = np.random.default_rng(0).permutation(ROWS + len(HOLDOUT))
    train, holdout = replaced(TRAIN, id=ids[:ROWS]), replaced(HOLDOUT, id=ids[ROWS:])
    assert failed(replaced(FRESH, id=np.arange(ROWS)), train, holdout) == set()


def test_a_leaked_sensitive_column_is_named():
    columns = {"income": ColumnSpec(sensitive=True)}
    assert ("attribute inference", "income") in failed(TRAIN, columns=columns)
    assert failed(FRESH, columns=columns) == set()


def test_a_score_that_could_not_be_computed_is_not_a_pass():
    assert failed(FRESH[:3]) == {("all scores", None)}
    card = score(TRAIN, HOLDOUT, FRESH).model_copy(update={"privacy": None})
    assert "privacy: could not be computed" in judge(card, GatePolicy()).explain()
    assert not judge(Scorecard(rows=card.rows), GatePolicy()).passed


def test_a_holdout_of_training_rows_does_not_excuse_a_copy():
    assert failed(replaced(TRAIN, id=FRESH["id"]), holdout=TRAIN) == {("privacy", None)}


def visits(persons, seed):
    """Eight rows a person, which differ only slightly."""
    table = people(persons, seed).take(np.arange(8 * persons) % persons)
    wobble = np.random.default_rng(seed).normal(1, 0.01, len(table))
    return replaced(table, income=table["income"].to_numpy() * wobble)


@pytest.mark.parametrize("role", ["key", "drop"])
def test_people_with_many_rows_are_counted_once(role):
    train, holdout = visits(400, 0), visits(100, 1)
    options = {"protection": Protection(person="id"), "columns": {"id": ColumnSpec(role=role)}}
    assert failed(FRESH, train, holdout, **options) == set()
    checks = {check for check, _ in failed(train, train, holdout, **options)}
    assert checks >= {"copied rows", "membership by distance"}
    assert ("replayed values" in checks) == (role == "key")


def test_a_category_of_one_person_may_be_left_out():
    train = visits(400, 0)
    is_one = train["id"].to_numpy() == train["id"][0].as_py()
    train = replaced(train, region=np.where(is_one, "manor", train["region"]))
    synthetic = people(20_000, 2)
    assert failed(synthetic, train, visits(100, 1), protection=Protection(person="id")) == set()


def test_a_small_source_is_refused():
    assert ("source rows", None) in failed(FRESH[:60], TRAIN[:60], HOLDOUT[:15])


def test_a_refusal_gives_the_value_the_threshold_and_a_remedy():
    card = score(TRAIN, HOLDOUT, replaced(FRESH, bonus=np.zeros(ROWS)))
    verdict = judge(card, GatePolicy())
    assert "lost variety in 'bonus': 1, over the limit of 0.9" in verdict.explain()
    assert "Mend that in the tool that made the rows" in verdict.explain()
    assert Verdict.model_validate_json(verdict.model_dump_json()) == verdict
    assert judge(card, GatePolicy(max_column_loss=1, max_sum_error=1, max_tail_error=1)).passed


def test_efficacy_and_detection_are_judged_on_request():
    policy = GatePolicy(max_efficacy_loss=0.1, max_detection=0.2)
    findings = failed(shuffled(FRESH, ["plan"]), policy=policy, target="plan")
    assert findings >= {("efficacy", None), ("detection", None)}
    assert failed(FRESH, policy=policy) == {("efficacy", None)}
