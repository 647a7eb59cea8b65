"""Numbers and times that move little are learned as steps, and long histories keep their levels."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer
from synth.columns.values import State, Values
from synth.context.number_steps import NumberStep
from synth.fitting.context.rooms import MIN_SHARE
from synth.fitting.context.tables import fit_tables
from synth.fitting.deciding import decide_dataset
from synth.fitting.preparing import prepared
from synth.gate import judge
from synth.metrics.scorecard import score_dataset
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy

HISTORY = {"of": "meter", "order": "at"}
SPEC = DatabaseSpec.parse({"history": HISTORY})
HOURS = 8


def meters(count=160, seed=0, pace=0.01):
    """Hourly rows. The price wanders, the load stays about a level that the site sets, the noise
    is new in each row, and the fee moves along a price list. Some last rows have no time."""
    rng, shape = np.random.default_rng(seed), (count, HOURS)
    is_plant = rng.random((count, 1)) < 0.3
    level = np.where(is_plant, 4000, 500) * rng.lognormal(0, 0.2, (count, 1))
    hours = rng.integers(0, 9000, (count, 1)) + np.arange(HOURS)
    at = np.datetime64("2024-01-01T00", "s") + hours * np.timedelta64(1, "h")
    at[rng.random(count) < 0.25, -1] = np.datetime64("NaT")
    walk = np.exp(rng.normal(0, pace, shape).cumsum(1))
    fees = np.sort(np.random.default_rng(0).choice(9000, 40, replace=False))
    columns = {
        "meter": seed * 1000 + np.arange(count)[:, None],
        "site": np.where(is_plant, "plant", "home"),
        "at": at,
        "price": (rng.uniform(10, 400, (count, 1)) * walk).round(2),
        "load": (level * rng.lognormal(0, 0.05, shape)).round(),
        "noise": rng.normal(0, 9, shape).round(1),
        "fee": fees[rng.integers(0, 36, (count, 1)) + rng.integers(0, 5, shape)],
    }
    return pa.table({name: np.broadcast_to(own, shape).ravel() for name, own in columns.items()})


@cache
def decided():
    return decide_dataset({"rows": meters()}, SPEC)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meters") / "model"
    DatabaseSynthesizer(history=HISTORY, options={"steps": 140}).fit(meters(520)).save(folder)
    return DatabaseSynthesizer.load(folder).sample(600, seed=1).to_pandas()


@pytest.mark.parametrize(
    ("weight", "bases"), [(1, [100, 100, 100, 120]), (0, [100, 100, 100, 105])]
)
@pytest.mark.parametrize("is_relative", [False, True])
def test_a_step_passes_over_nulls_and_leads_back_to_its_value(weight, bases, is_relative):
    step = NumberStep(column="x", weight=weight, is_relative=is_relative, is_whole=True)
    own = Values.of(np.array([100, 0, 100, 120, 0])).marked(np.arange(5) == 1, State.NULL)
    base = step.bases(own, np.arange(5))
    assert base[1:] == pytest.approx(bases)
    assert step.join(step.split(own, base), base).equals(own).tolist() == [False] + [True] * 4


def test_only_numbers_that_move_little_and_keep_to_no_list_become_steps():
    tables = fit_tables(prepared({"rows": meters()}, decided()), decided()).values()
    steps = {one.column: (one.weight, one.is_relative) for t in tables for one in t.number_steps}
    assert steps == {"price": (1, True), "load": (0, True)}


def test_a_price_moves_as_little_as_the_real_one(drawn):
    assert np.log(drawn.price).groupby(drawn.meter).diff().std() == pytest.approx(0.01, rel=0.2)


def test_a_history_keeps_the_level_that_its_parent_sets(drawn):
    levels = drawn.groupby("site").load.median()
    assert levels.to_dict() == pytest.approx({"plant": 4000, "home": 500}, rel=0.2)


def test_hourly_rows_stay_hourly_past_midnight(drawn):
    assert set(drawn.groupby("meter")["at"].diff().dropna()) == {pd.Timedelta(hours=1)}


def test_a_missing_time_does_not_spread_to_the_rows_after_it(drawn):
    nulls = drawn["at"].isna().groupby(drawn.meter).sum()
    assert nulls.max() == 1
    assert nulls.mean() == pytest.approx(0.25, abs=0.1)


@pytest.mark.parametrize(("pace", "is_refused"), [(0.01, False), (0.05, True)])
def test_the_gate_compares_the_size_of_steps(pace, is_refused):
    tables = ({"rows": rows} for rows in (meters(), meters(80, 1), meters(160, 2, pace)))
    verdict = judge(score_dataset(*tables, decided()), GatePolicy(), made_by=SPEC)
    assert {one.check for one in verdict.failures} == ({"size of steps"} if is_refused else set())


def test_a_link_that_is_usually_its_parents_keeps_that_share():
    rng = np.random.default_rng(0)
    homes, owners = rng.integers(0, 40, 500), rng.integers(0, 500, 700)
    towns = np.where(rng.random(700) < 0.8, homes[owners], rng.integers(0, 40, 700))
    tables = {
        "towns": pa.table({"town": np.arange(40), "size": rng.integers(1, 9, 40)}),
        "people": pa.table({"id": np.arange(500), "home": homes}),
        "visits": pa.table({"id": owners, "town": towns}),
    }
    layout = {
        "towns": {"key": "town"},
        "people": {"key": "id", "parents": {"home": "towns"}},
        "visits": {"parents": {"id": "people", "town": "towns"}},
    }
    model = DatabaseSynthesizer(
        root="people", public=["towns"], tables=layout, options={"steps": 12}
    )
    made = model.fit(tables).sample(500, seed=1)
    visits = made["visits"].to_pandas().merge(made["people"].to_pandas())
    assert (visits.town == visits.home).mean() == pytest.approx(0.8, abs=0.06)


def test_no_step_lands_in_a_season_that_is_closed():
    rng = np.random.default_rng(0)
    open_days = np.sort(rng.integers(0, 24, (200, 12)), axis=1).ravel()
    days = pd.to_datetime(19_000 + open_days + 13 * (open_days // 8), unit="D")
    real = pd.DataFrame({"meter": np.repeat(np.arange(200), 12), "at": days})
    model = DatabaseSynthesizer(history=HISTORY, options={"steps": 10}).fit(real)
    made = model.sample(200, seed=0).to_pandas()["at"]
    assert made.isin(days).mean() > 0.99
    assert made.nunique() >= 24


def visits(count, seed, week="Mon Tue Wed Fri"):
    """Months apart, so that a gap's bin is wider than a week. They start before 1970."""
    days = np.sort(np.random.default_rng(seed).integers(0, 900, (count, 3)), axis=1).ravel()
    at = np.busday_offset("1968-01-01", days, weekmask=week) + np.timedelta64(9 * 3600, "s")
    return pa.table({"meter": np.repeat(np.arange(count), 3) + seed * count, "at": at})


def test_no_step_lands_on_a_weekday_that_is_closed():
    model = DatabaseSynthesizer(history=HISTORY, options={"steps": 10}).fit(real := visits(300, 0))
    made, real = (rows.to_pandas()["at"] for rows in (model.sample(300, seed=0), real))
    assert set(made.dt.day_of_week) == {0, 1, 2, 4}
    assert abs(made.mean() - real.mean()) < pd.Timedelta(days=90)


@pytest.mark.parametrize(
    ("week", "passes"), [("Mon Tue Wed Fri", True), ("Mon Tue Wed Sat", False)]
)
def test_the_gate_refuses_a_weekday_that_the_source_never_has(week, passes):
    tables = [{"rows": rows} for rows in (visits(300, 0), visits(300, 1), visits(300, 2, week))]
    scores = score_dataset(*tables, decide_dataset(tables[0], SPEC))
    failed = {one.check for one in judge(scores, GatePolicy(), made_by=SPEC).failures}
    assert failed == (set() if passes else {"broken link"})


def test_no_row_follows_a_death_though_few_have_died():
    rng = np.random.default_rng(0)
    died = np.where(np.arange(600) < 90, rng.integers(0, 500, 600), np.nan)
    ids, days = rng.integers(0, 600, 1500), rng.integers(0, 1000, 1500)
    ids, days = (own[~(days > died[ids])] for own in (ids, days))
    died, days = (pd.to_datetime(19_000 + own, unit="D") for own in (died, days))
    real = {
        "people": pd.DataFrame({"id": range(600), "died": died}),
        "visits": pd.DataFrame({"id": ids, "at": days}),
    }
    layout = {"people": {"key": "id"}, "visits": {"parents": {"id": "people"}, "order": "at"}}
    model = DatabaseSynthesizer(root="people", tables=layout, options={"steps": 10}).fit(real)
    made = {name: rows.to_pandas() for name, rows in model.sample(600, seed=0).items()}
    joined = made["visits"].merge(made["people"]).dropna()
    assert len(joined) > 10
    assert (joined["at"] <= joined["died"]).all()


def test_a_history_that_falls_behind_does_not_pile_up_on_the_last_days():
    """Each meter is read every few days from its first day until all stop. A network that has
    hardly been trained cannot pace that by itself."""
    rng = np.random.default_rng(0)
    days = rng.integers(0, 60, (300, 1)) + rng.integers(2, 9, (300, 45)).cumsum(1)
    meters, _ = np.nonzero(days < 90)
    real = pd.DataFrame({"meter": meters, "at": pd.to_datetime(19_000 + days[days < 90], unit="D")})
    model = DatabaseSynthesizer(history=HISTORY, options={"steps": 10}).fit(real)
    made = model.sample(1500, seed=0).to_pandas()
    late = real["at"].max() - pd.Timedelta(days=3)
    assert (made["at"] > late).mean() == pytest.approx((real["at"] > late).mean(), rel=0.17)
    assert len(made) / 1500 == pytest.approx(len(real) / 300, rel=0.05)


def test_the_room_that_later_rows_need_tells_of_no_one_family():
    """Weekly readings, but for one meter that is read on each of the last days."""
    days = np.tile(np.arange(0, 42, 7), (200, 1))
    days[0] = np.arange(30, 36)
    at = pd.to_datetime(19_000 + days.ravel(), unit="D")
    real = pd.DataFrame({"meter": np.repeat(np.arange(200), 6), "at": at})
    source = {"rows": pa.Table.from_pandas(real)}
    decisions = decide_dataset(source, SPEC)
    (step,) = fit_tables(prepared(source, decisions), decisions)["rows"].steps
    assert step.least_rooms == [MIN_SHARE * days for days in (7, 14, 21, 28, 35)]
    rooms, later = np.array([30.0, 30.0, 8.0]), np.array([0, 3, 3])
    assert step.longest_gap(rooms, later, 1).tolist() == [30, 30 - MIN_SHARE * 21, 2]
