"""Planted relations are found and kept, even by a model that knows no dependence."""

import datetime as dt
from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from tests.synth.quick_fits import EVERY_MODEL, fit, present, stored_text

ROWS = 2000
NEW_YORK = ZoneInfo("America/New_York")
LABELS = {1: "one", 2: "two", 3: "three", 4: "four"}


def written(minutes):
    return minutes % 1440 // 60 * 100 + minutes % 60


def trips():
    rng = np.random.default_rng(0)
    hours = 1_672_531_200 + 3600 * rng.integers(0, 8760, ROWS)
    local = [dt.datetime.fromtimestamp(second, NEW_YORK) for second in hours.tolist()]
    code, lane = rng.integers(1, 5, ROWS), rng.integers(0, 5, ROWS)
    fare, tip = rng.integers(500, 9000, ROWS), rng.integers(0, 900, ROWS)
    planned, delay = rng.integers(0, 1440, ROWS), rng.integers(-5, 60, ROWS)
    width, is_lost = rng.lognormal(size=ROWS), rng.random(ROWS) < 0.1
    return pa.table(
        {
            "at": pa.array(hours, pa.timestamp("s", "UTC")),
            "hour": [moment.hour for moment in local],
            "month": [moment.month for moment in local],
            "weekday": [moment.strftime("%a") for moment in local],
            "code": code,
            "label": [LABELS[one] for one in code],
            "fare": fare / 100,
            "tip": tip / 100,
            "total": (fare + tip) / 100,
            "planned": written(planned),
            "delay": pa.array(delay, mask=is_lost),
            "left": pa.array(written(planned + delay), mask=is_lost),
            "width": width,
            "length": width * (1 + rng.random(ROWS)),
            "refund": pa.array(rng.random(ROWS), mask=code != 2),
        }
        | {f"lane {at}": lane == at for at in range(5)}
    )


def test_the_relations_are_told_in_words():
    assert sorted(fit(trips()).relations) == [
        "'fare' <= 'total'",
        "'hour' is the hour of 'at' in America/New_York",
        "'label' follows from 'code'",
        "'left' = 'planned' + 'delay' minutes, as HHMM times",
        "'month' is the month of 'at' in America/New_York",
        "'refund' is null exactly when 'code' has certain values",
        "'total' = 'tip' + 'fare'",
        "'weekday' follows from the weekday of 'at' in America/New_York",
        "'width' < 'length'",
        "exactly one of the 5 flags from 'lane 0' to 'lane 4' is set",
    ]


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_the_relations_hold_in_every_row(model):
    for row in fit(trips(), model).sample(500, seed=0).to_pylist():
        local = row["at"].astimezone(NEW_YORK)
        assert (row["hour"], row["month"]) == (local.hour, local.month)
        assert row["weekday"] == local.strftime("%a")
        assert row["label"] == LABELS[row["code"]]
        assert row["total"] == round(row["fare"] + row["tip"], 2)
        planned = row["planned"] // 100 * 60 + row["planned"] % 100
        assert row["left"] == (None if row["delay"] is None else written(planned + row["delay"]))
        assert row["width"] < row["length"]
        assert (row["refund"] is None) == (row["code"] != 2)
        assert sum(row[f"lane {at}"] for at in range(5)) == 1


@pytest.mark.parametrize(
    ("where", "test"),
    [
        ("label=two", lambda row: row["code"] == 2),
        ("total>80", lambda row: row["total"] > 80),
        ("lane 3=true", lambda row: row["lane 3"]),
        ("lane 3=false", lambda row: not row["lane 3"]),
        ("refund!=null", lambda row: row["code"] == 2),
        ("at>=2023-12-01", lambda row: row["at"].date() >= dt.date(2023, 12, 1)),
    ],
)
def test_a_rebuilt_column_takes_conditions(where, test):
    assert sum(map(test, fit(trips()).sample(50, seed=0, where=where).to_pylist())) == 50


def test_relations_can_be_switched_off():
    fitted = fit(trips(), relations=False)
    assert fitted.relations == []
    assert any(row["label"] != LABELS[row["code"]] for row in fitted.sample(50).to_pylist())


@pytest.mark.parametrize("seed", range(5))
def test_no_relation_is_imagined(seed):
    """Columns on different scales that are zero in the same rows have that in common, no order."""
    rng = np.random.default_rng(seed)
    is_blank = rng.random(400) < 0.1
    columns = {f"n{at}": rng.integers(0, 3**at + 1, 400) for at in range(6)}
    columns |= {f"x{at}": np.where(is_blank, 0, 10**at * rng.uniform(1, 2, 400)) for at in range(4)}
    assert fit(columns).relations == [
        f"'x{at}' has one fixed value exactly when 'x0' has certain values" for at in (3, 2, 1)
    ]


def test_a_lookup_stores_no_rare_key_nor_its_label(tmp_path):
    code = [1, 2, 3] * 200 + [987_654] * 4
    label = ["a", "b", "a"] * 200 + ["Zq7marker"] * 4
    fitted = fit({"code": code, "label": label})
    assert fitted.relations == ["'label' follows from 'code'"]
    stored = stored_text(fitted, tmp_path)
    assert "987654" not in stored
    assert "Zq7marker" not in stored


def test_a_sum_cannot_bring_back_an_extreme():
    first, second = np.random.default_rng(0).integers(0, 1000, (2, 300))
    totals = np.sort(first + second)
    made = present(fit({"a": first, "b": second, "c": first + second}).sample(9000, seed=0), "c")
    assert totals[4] <= min(made) < max(made) <= totals[-5]


@pytest.mark.parametrize("model", ["independent", "tvae"])
def test_a_number_that_often_equals_another_does_so_as_often(model):
    rng = np.random.default_rng(0)
    bill, other = rng.integers(1, 10**5, (2, ROWS))
    paid = np.choose(rng.choice(3, ROWS, p=[0.3, 0.2, 0.5]), [bill, 0, other])
    paid = np.where(paid == other, other + 0.25, paid)  # On a finer grid than its source.
    fitted = fit({"bill": bill, "paid": paid}, model, steps=120)
    rows = fitted.sample(5000, seed=0).to_pandas()
    assert (rows.paid == rows.bill).mean() == pytest.approx(0.3, abs=0.04)
    assert (rows.paid == 0).mean() == pytest.approx(0.2, abs=0.04)
    large = fitted.sample(500, seed=0, where="paid>50000").to_pandas()
    assert large.paid.min() > 50_000
    assert (large.paid == large.bill).mean() == pytest.approx(0.3 / 0.8, abs=0.1)


def test_a_close_follower_is_drawn_with_protection_off():
    rng = np.random.default_rng(0)
    low = rng.normal(size=500)
    fitted = fit({"low": low, "high": low + rng.random(500) / 100}, protection={"min_rows": 1})
    rows = fitted.sample(500, seed=0).to_pandas()
    assert (rows.high - rows.low).between(0, 0.01).all()
    assert rows.high.nunique() > 450


def test_a_follower_of_a_null_follows_what_came_before_that():
    rng = np.random.default_rng(0)
    opened, is_open = rng.integers(0, 90_000, ROWS), rng.random(ROWS) < 0.3
    solved = opened + rng.integers(50, 400, ROWS)
    updated = np.where(is_open, opened, solved) + rng.integers(0, 20, ROWS)
    real = {"opened": opened, "solved": pa.array(solved, mask=is_open), "updated": updated}
    rows = fit(real).sample(ROWS, seed=0).to_pandas()
    assert (rows.updated - rows.solved.fillna(rows.opened)).between(0, 100).all()
    assert rows.solved.isna().mean() == pytest.approx(0.3, abs=0.05)


def test_a_time_that_is_a_copy_in_some_rows_follows_another_in_the_rest():
    rng = np.random.default_rng(0)
    opened = np.datetime64("2024-01-01", "s") + rng.integers(0, 30_000_000, ROWS)
    done, is_open = opened + rng.integers(90_000, 400_000, ROWS), rng.random(ROWS) < 0.4
    real = {"opened": opened, "done": pa.array(done, mask=is_open)}
    rows = fit(real | {"updated": np.where(is_open, opened, done)}).sample(ROWS, seed=0).to_pandas()
    assert rows.done.isna().mean() == pytest.approx(0.4, abs=0.04)
    assert (rows.updated == rows.done.fillna(rows.opened)).mean() > 0.95


def test_parts_of_a_whole_are_told_as_such():
    first, second = np.random.default_rng(0).integers(0, 50, (2, 300))
    [words] = fit({"a": first, "b": second, "c": 100 - first - second}).relations[:1]
    assert words == "'c' + 'b' + 'a' is the same in every row"


@pytest.mark.parametrize("model", ["autoregressive", "ctgan"])
def test_timestamps_keep_their_hour_weekday_and_season(model):
    """Working hours on the wall clock, on weekdays, and mostly in summer."""
    rng = np.random.default_rng(0)
    days = [dt.date(2021, 1, 1) + dt.timedelta(n) for n in range(1095)]
    weights = np.array([(day.weekday() < 5) * (5 if 6 <= day.month <= 8 else 1) for day in days])
    real = [
        dt.datetime.combine(day, dt.time(9), NEW_YORK)
        + dt.timedelta(seconds=rng.integers(28_800).item())
        for day in rng.choice(days, 3000, p=weights / weights.sum())
    ]
    made = present(fit({"at": real}, model, steps=120).sample(5000, seed=0), "at")
    assert {moment.weekday() for moment in made} == set(range(5))
    assert set(Counter(moment.hour for moment in made)) == set(range(9, 17))
    summers = [np.mean([6 <= moment.month <= 8 for moment in side]) for side in (made, real)]
    assert summers[0] == pytest.approx(summers[1], abs=0.05)


@pytest.mark.parametrize("years", [1, 20])
@pytest.mark.parametrize("is_monthly", [False, True])
def test_dates_keep_their_spread_over_the_years_and_their_day(years, is_monthly):
    days = np.datetime64("2003-11-01") + np.random.default_rng(0).integers(365 * years, size=9000)
    day_of_month = (days - days.astype("M8[M]")).astype(int) + 1
    real = days[
        np.isin(day_of_month, [1, 2, 3, 4, 5, 30, 31]) if is_monthly else np.is_busday(days)
    ]
    noise = np.random.default_rng(1).integers(86_400, size=len(real)).astype("m8[s]")
    made = fit({"at": real + noise}).sample(9000, seed=0)["at"].to_numpy().astype("M8[D]")
    assert np.isin(made, real).mean() > (0.99 if years == 1 else 0.6)
    edges = np.quantile(real.astype(int), [0.1, 0.5, 0.9])
    assert [(made.astype(int) < edge).mean() for edge in edges] == pytest.approx(
        [0.1, 0.5, 0.9], abs=0.03
    )


def recorded_for_some(stray_rows=0):
    """The dose is recorded for one kind of visit, and only in some years."""
    rng = np.random.default_rng(0)
    kind, year = rng.choice(list("ABCDE"), 3000), rng.integers(2000, 2012, 3000)
    is_held = (kind == "C") & np.isin(year, [2003, 2004, 2005, 2011])
    is_held[np.flatnonzero((kind == "A") & (year == 2003))[:stray_rows]] = True
    dose = pa.array(rng.integers(1, 40, 3000), mask=~is_held)
    return pa.table({"kind": kind, "year": year, "age": rng.integers(18, 90, 3000), "dose": dose})


@pytest.mark.parametrize("stray_rows", [0, 2])
def test_a_column_has_values_only_where_two_others_allow_it(stray_rows):
    model = fit(recorded_for_some(stray_rows))
    rows = model.sample(4000, seed=0).to_pandas()
    is_due = (rows.kind == "C") & rows.year.isin([2003, 2004, 2005, 2011])
    assert (rows.dose.notna() == is_due).all()
    assert is_due.mean() == pytest.approx(1 / 15, abs=0.015)
    assert {
        "'dose' is null when 'kind' has certain values",
        "'dose' is null when 'year' has certain values",
    } <= set(model.relations)


def test_nulls_at_random_are_put_down_to_no_pair_of_columns():
    table = recorded_for_some()
    shuffled = table["dose"].take(np.random.default_rng(1).permutation(len(table)))
    assert fit(table.set_column(3, "dose", shuffled)).relations == []
