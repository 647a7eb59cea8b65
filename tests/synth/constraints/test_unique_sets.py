"""A set of columns that is unique in the source stays so, and the gate refuses repeats of it."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer, Synthesizer
from synth.columns.values import State, Values
from synth.constraints.unique_sets import UniqueSearch, overlaps
from synth.dataset import subset
from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.scorecard import score, score_dataset
from synth.sampling import sampler
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy


def visits(people=80, first=0):
    rng = np.random.default_rng(first)
    rows = [(f"U{5000 + first + n}", day) for n in range(people) for day in range(12)]
    table = pd.DataFrame(rows, columns=["user_id", "day"])
    return table.assign(steps=rng.integers(0, 9000, len(table)))


def seats(seed=0):
    rng = np.random.default_rng(seed)
    rows = [(f"hall {hall}", seat) for hall in range(20) for seat in range(30)]
    table = pd.DataFrame(rows, columns=["hall", "seat"]).sample(400, random_state=seed)
    return table.assign(paid=rng.normal(50, 9, 400).round(2)).reset_index(drop=True)


@cache
def fitted(make):
    return Synthesizer(model="independent").fit(make())


@pytest.mark.parametrize(("rows", "block"), [(100, 5000), (960, 5000), (3000, 700)])
def test_a_made_up_person_has_one_row_a_day(rows, block, monkeypatch):
    monkeypatch.setattr(sampler, "MAX_BLOCK_ROWS", block)
    made = fitted(visits).sample(rows, seed=1).to_pandas()
    assert not made.duplicated(["user_id", "day"]).any()
    assert 7 <= made.user_id.value_counts().mean() <= 12.5


@pytest.mark.parametrize(
    ("write", "columns"),
    [
        (lambda ids: ids.str[1:].astype("int16"), {}),
        (lambda ids: ids.where(ids.str[-1] < "5", "X-" + ids), {}),
        (lambda ids: ids, {"user_id": "name"}),
    ],
    ids=["narrow", "two shapes", "names"],
)
def test_two_people_never_share_an_id_that_is_drawn_at_random(write, columns):
    real = visits(150).assign(user_id=lambda table: write(table.user_id))
    model = Synthesizer(model="independent", columns=columns).fit(real)
    assert not model.sample(12_000, seed=1).to_pandas().duplicated(["user_id", "day"]).any()


def test_a_type_with_too_few_fresh_ids_is_warned_of(caplog):
    real = visits().assign(user_id=lambda table: table.user_id.str[2:].astype("uint8"))
    assert len(Synthesizer(model="independent").fit(real).sample(5000, seed=1)) == 5000
    assert "'user_id' ran out of fresh ids" in caplog.text


def test_the_gate_does_not_take_its_subset_of_a_large_release_for_a_small_one(monkeypatch):
    monkeypatch.setattr(subset, "MAX_CELLS", 3 * 400)
    model = Synthesizer(model="independent").fit(seats())
    made = subset.bounded_subset(model.sample(5000, seed=1), 0, 1)
    failures = judge(score(seats(), seats(1)[:100], made), GatePolicy()).failures
    assert "broken relation" not in {one.check for one in failures}


def test_learned_columns_stay_unique_while_their_values_last(caplog):
    model = fitted(seats)
    assert not model.sample(400, seed=1).to_pandas().duplicated(["hall", "seat"]).any()
    assert "is not kept" not in caplog.text
    assert len(model.sample(5000, seed=1)) == 5000
    assert "'seat'. That is not kept in a sample of more than 600 such rows" in caplog.text
    few = model.sample(100, seed=1, where="hall=hall 3").to_pandas()
    assert (len(few), few.seat.nunique()) == (100, 30)
    assert "ran out of unused values" in caplog.text


def test_learned_columns_stay_unique_across_blocks(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_BLOCK_ROWS", 150)
    assert not fitted(seats).sample(400, seed=1).to_pandas().duplicated(["hall", "seat"]).any()


def test_a_series_has_one_row_a_day_and_a_measurement_may_repeat():
    rng = np.random.default_rng(0)
    days = pd.to_datetime(rng.choice(900, 500, replace=False), unit="D")
    model = Synthesizer(model="independent").fit(
        pd.DataFrame({"day": days, "x": rng.normal(size=500).round(4)})
    )
    assert model.relations == ["no two rows share 'day'"]
    assert model.sample(500, seed=1).to_pandas().day.is_unique


@pytest.mark.parametrize(("repeating", "is_found"), [(0, True), (4, True), (5, False)])
def test_fewer_than_min_rows_people_cannot_undo_a_set(repeating, is_found):
    people, days = np.divmod(np.arange(600), 10)
    days[people < repeating] = 0
    found = list(UniqueSearch({"id": people, "day": days}, people, 5).sets())
    assert found == [("id", "day")] * is_found


def test_a_few_people_cannot_make_a_set():
    people, days = np.divmod(np.arange(600), 100)
    assert not list(UniqueSearch({"id": people, "day": days}, people, 5).sets())


def test_a_period_overlaps_any_earlier_one_of_its_group_that_has_not_ended():
    start, end = (Values.of(np.array(x)) for x in ([0, 1, 5, 9, 3, 4], [9, 2, 6, 11, 0, 8]))
    end = end.marked(np.arange(6) == 4, State.NULL)
    assert overlaps(np.array([0, 0, 0, 0, 1, 1]), start, end).tolist() == [0, 1, 1, 0, 0, 0]


def test_the_gate_refuses_repeats_in_fresh_real_rows():
    def broken(rows):
        verdict = judge(score(visits(), visits(30, first=100), rows), GatePolicy())
        return [one.columns for one in verdict.failures if one.check == "broken relation"]

    fresh = visits(first=200)
    assert broken(fresh) == []
    assert broken(fresh.assign(day=np.random.default_rng(0).permutation(fresh.day))) == [
        ["user_id", "day"]
    ]


def places(seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal([52, 13], 1, (400, 2)).round(4).tolist()
    tags = [rng.choice(list("abcde"), rng.integers(1, 5), replace=False).tolist() for _ in points]
    return pa.table(
        {"at": [None] * 40 + points[40:], "tags": tags, "size": rng.integers(0, 99, 400)}
    )


def test_a_list_keeps_its_positions_and_a_set_its_items_apart_however_little_it_trained(tmp_path):
    real = places().to_pandas()
    real.at[50, "at"] = [52.0, 13.0, 51.0, 12.0]
    DatabaseSynthesizer(options={"steps": 1}).fit(real).save(tmp_path)
    made = DatabaseSynthesizer.load(tmp_path).sample(400, seed=1)
    points = np.array(made["at"].drop_null().to_pylist(), object)
    points = np.array([point for point in points if point is not None and len(point)], float)
    assert len(points) > 250
    assert (abs(points - [52, 13]) < 5).all()
    assert all(len(set(tags)) == len(tags) for tags in made["tags"].to_pylist())


def test_the_gate_refuses_swapped_positions_and_repeated_items():
    train, fresh = {"rows": places()}, places(2).to_pydict()
    decisions = decide_dataset(train, DatabaseSpec.parse({}))
    fresh["at"][::3] = [point and point[::-1] for point in fresh["at"][::3]]
    fresh["tags"][::3] = [tags[:1] * len(tags) for tags in fresh["tags"][::3]]
    scores = score_dataset(train, {"rows": places(1)}, {"rows": pa.table(fresh)}, decisions)
    failures = judge(scores, GatePolicy()).failures
    assert any(one.columns == ["at.0"] for one in failures)
    assert any("no two rows share" in one.finding for one in failures if one.table == "rows.tags")


def test_a_list_of_a_fixed_size_may_be_null():
    kind = pa.list_(pa.float32(), 2)
    real = places().drop_columns("tags")
    real = real.set_column(0, "at", pa.array(real["at"].to_pylist(), kind))
    made = DatabaseSynthesizer(options={"steps": 30}).fit(real).sample(400, seed=1)
    assert made["at"].type == kind
    assert 15 < made["at"].null_count < 80
    assert (abs(np.array(made["at"].drop_null().to_pylist()) - [52, 13]) < 5).all()
