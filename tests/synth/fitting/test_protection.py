"""What belongs to one person is neither drawn nor stored."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pytest

from synth import InputError
from synth.columns.people import common_values, people_of
from synth.columns.values import Values
from synth.fitting.counted.histograms import fit_histogram
from synth.spec.columns import Protection
from tests.synth.quick_fits import EVERY_MODEL, fit, present, stored_text

MARKER = "Zq7marker"
RICH = [987_654_321, 876_543_219, 765_432_198, 654_321_987, 543_219_876]
BY_PERSON = {"person": "who"}


def marked(rows=600):
    rng = np.random.default_rng(0)
    job = rng.choice(["nurse", "cook", "pilot"], rows).tolist()
    job[:4] = [MARKER] * 4
    return pa.table(
        {
            "job": job,
            "job code": [{"nurse": 1, "cook": 2, "pilot": 3}.get(one, 424_242) for one in job],
            "rank": pa.array(job[::-1])
            .dictionary_encode()
            .cast(pa.dictionary(pa.int32(), pa.string(), ordered=True)),
            "income": [*RICH, *rng.integers(1000, 9000, rows - 5).tolist()],
            "born": [dt.date(1871, 3, 4)]
            + [dt.date(1980, 1, 1) + dt.timedelta(n) for n in range(rows - 1)],
            "note": [f"{MARKER} called on day {n}" for n in range(rows)],
            "email": [f"{MARKER}.{n}@corp.test" for n in range(rows)],
            "first key": 10**7 + rng.choice(9 * 10**7, rows, replace=False),
            "second key": 10**7 + rng.choice(9 * 10**7, rows, replace=False),
        }
    )


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_rare_values_and_extremes_are_neither_drawn_nor_stored(model, tmp_path, caplog):
    caplog.set_level("DEBUG", "synth")
    real = marked()
    fitted = fit(real, model)
    rows, stored = fitted.sample(5000, seed=0), stored_text(fitted, tmp_path)
    told = f"{stored} {rows.to_pylist()} {rows['rank'].chunk(0).dictionary} {caplog.text}"
    keys = present(real, "first key") + present(real, "second key")
    assert not [one for one in (MARKER, "1871, 3", *map(str, RICH)) if one in told]
    assert "424242" not in stored
    assert set(present(rows, "job code")) == {1, 2, 3}
    incomes = sorted(present(real, "income"))
    assert incomes[4] < min(present(rows, "income")) < max(present(rows, "income")) < incomes[-5]
    assert set(present(rows, "note")) == {""}
    for name in ("first key", "second key"):
        made = set(present(rows, name))
        assert len(made) == len(rows)
        assert not made & set(present(real, name))
        assert {len(str(key)) for key in made} == {8}
    assert len(set(present(rows, "first key")) & set(present(rows, "second key"))) < 5
    assert sum(f"{key}," in stored for key in keys) == 0


def test_much_rare_text_becomes_a_placeholder_at_its_share():
    groups = ["big"] * 400 + ["small"] * 400 + [f"hamlet {n}" for n in range(200)]
    made = present(fit({"group": groups}).sample(4000, seed=0), "group")
    assert set(made) == {"big", "small", "(other)"}
    assert made.count("(other)") / len(made) == pytest.approx(0.2, abs=0.03)


def test_protection_can_be_switched_off_but_free_text_is_still_not_replayed():
    rows = fit(marked(), protection={"min_rows": 1}).sample(5000, seed=0)
    assert MARKER in present(rows, "job")
    assert set(present(rows, "note")) == {""}


def visits():
    """Person 0 has 40 rows, a job and a fee of their own, and all of the highest bills."""
    rng = np.random.default_rng(0)
    who = np.concatenate([np.zeros(40, int), np.repeat(np.arange(1, 201), 4)])
    is_marked, day = who == 0, 19_000 + rng.integers(0, 900, len(who))
    return pa.table(
        {
            "who": 50_000 + 7 * who,
            "job": np.where(is_marked, MARKER, np.array(["nurse", "cook"])[who % 2]),
            "fee": np.where(is_marked, 424_242, rng.integers(1, 900, len(who))),
            "bill": np.where(is_marked, 10**6, 0) + rng.random(len(who)) * 100,
            "day": pa.array(np.where(is_marked, 31_337, day).astype("i4"), pa.date32()),
            "case": [f"{MARKER}-{n:02d}" if n < 40 else f"C{n:05d}" for n in range(len(who))],
        }
    )


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_protection_counts_people_rather_than_rows(model, tmp_path):
    fitted = fit(visits(), model, protection=BY_PERSON, columns={"case": {"role": "text"}})
    rows, stored = fitted.sample(3000, seed=0), stored_text(fitted, tmp_path)
    assert not [one for one in (MARKER, "424242", "31337", '"Z","q"') if one in stored]
    assert MARKER not in str(rows.to_pylist())
    assert max(present(rows, "fee")) < 900
    assert max(present(rows, "bill")) < 100
    assert max(present(rows, "day")).year < 2025
    assert len(set(present(rows, "who")) - set(present(visits(), "who"))) == len(rows)


def test_the_person_is_found_unless_the_spec_says_that_there_is_none():
    real = visits().rename_columns({"who": "patient_id"})
    assert MARKER not in present(fit(real).sample(500, seed=0), "job")
    assert MARKER in present(fit(real, protection={"person": False}).sample(500, seed=0), "job")


def test_a_level_held_only_by_a_row_that_breaks_a_rule_is_not_stored(tmp_path):
    grade = pa.DictionaryArray.from_arrays([0] * 200 + [1], ["low", MARKER], ordered=True)
    fitted = fit({"grade": grade, "age": [30] * 200 + [-1]}, rules=[{"range": "age", "min": 0}])
    assert MARKER not in stored_text(fitted, tmp_path)


@pytest.mark.parametrize("seed", range(20))
def test_five_people_lie_beyond_each_end_of_the_ranges(seed):
    rng = np.random.default_rng(seed)
    people = rng.integers(0, 40, 400)
    numbers = people * 10.0 + rng.random(400)
    histogram = fit_histogram(Values.of(numbers), 5, people, is_continuous=True, nullable=False)
    low, high = histogram.ranges.edges[[0, -1]]
    assert min(len(set(people[numbers < low])), len(set(people[numbers > high]))) >= 5
    assert histogram.counts.sum() == 400


def test_a_row_without_an_id_is_a_person_of_its_own():
    table = pa.table({"who": ["a", None, "a", None], "job": ["x", "y", "x", "y"]})
    people = people_of(table, Protection(**BY_PERSON))
    assert people.tolist() == [0, 1, 0, 2]
    assert common_values(table["job"], 2, people).to_pylist() == ["y"]


def test_the_person_column_can_be_dropped_but_not_learned():
    fitted = fit(visits(), protection=BY_PERSON, columns={"who": "drop"})
    assert "who" not in fitted.schema.names
    assert MARKER not in present(fitted.sample(500, seed=0), "job")
    with pytest.raises(InputError, match="person column, so it cannot be learned"):
        fit(visits(), protection=BY_PERSON, columns={"who": "number"})
    with pytest.raises(InputError, match="no 'Who'; did you mean 'who'"):
        fit(visits(), protection={"person": "Who"})
