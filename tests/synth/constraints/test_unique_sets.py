"""A set of columns that is unique in the source stays so, and the gate refuses repeats of it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from synth import Synthesizer
from synth.columns.values import State, Values
from synth.constraints.unique_sets import UniqueSearch, overlaps
from synth.gate import judge
from synth.metrics.scorecard import score
from synth.sampling import sampler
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


def test_learned_columns_stay_unique_while_their_values_last(caplog):
    model = fitted(seats)
    assert not model.sample(400, seed=1).to_pandas().duplicated(["hall", "seat"]).any()
    assert len(model.sample(5000, seed=1)) == 5000
    few = model.sample(100, seed=1, where="hall=hall 3").to_pandas()
    assert (len(few), few.seat.nunique()) == (100, 30)
    assert "ran out of unused values" in caplog.text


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
