"""What keeps to a group: columns that do not apply, coordinates, and pairs that never occur."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import InputError, Synthesizer
from synth.constraints.absence import absent_cells
from synth.inference.decisions import decide
from synth.metrics.relations import violations
from synth.spec.fitting import FitSpec
from tests.synth.quick_fits import EVERY_MODEL, fit


def subscriptions(filler="not offered", values=("on", "off"), slips=0):
    rng = np.random.default_rng(0)
    line = rng.choice(["copper", "fibre", "none"], 3000, p=[0.35, 0.45, 0.2])
    extras = {
        f"extra {at}": pd.Series(rng.choice(values, 3000)).mask(line == "none", filler)
        for at in range(4)
    }
    line[:slips] = np.where(line[:slips] == "none", "fibre", "none")
    return pd.DataFrame({"line": line, **extras})


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_a_block_does_not_apply_exactly_when_there_is_no_line(model):
    made = fit(subscriptions(slips=3), model).sample(1000, seed=1).to_pandas()
    assert (
        made.filter(like="extra").eq("not offered").eq(made.line == "none", axis=0).all(axis=None)
    )
    assert (made.line == "none").any()


@pytest.mark.parametrize("filler", [0, np.nan])
def test_the_filler_of_a_block_may_be_a_number_or_null(filler):
    made = fit(subscriptions(filler, np.arange(1.0, 900), slips=3)).sample(3000, seed=1).to_pandas()
    assert made.filter(like="extra").fillna(0).eq(0).eq(made.line == "none", axis=0).all(axis=None)
    assert (made.line == "none").mean() == pytest.approx(0.2, abs=0.03)


def test_a_block_takes_conditions():
    fitted = fit(subscriptions())
    assert set(fitted.sample(50, where="extra 1=not offered")["line"].to_pylist()) == {"none"}
    assert "none" not in fitted.sample(50, where="extra 1=on")["line"].to_pylist()


def wards(count=25):
    rng = np.random.default_rng(0)
    centres, ward = rng.uniform([48, 11], [48.3, 11.4], (count, 2)), rng.integers(0, count, 3000)
    lat, lon = (centres[ward] + rng.uniform(-0.01, 0.01, (3000, 2))).round(6).T
    return pd.DataFrame({"ward": [f"W{at}" for at in ward], "lat": lat, "lon": lon}), centres


@pytest.mark.parametrize(
    ("model", "count", "least"),
    [*((model, 25, 1) for model in EVERY_MODEL), ("independent", 200, 0.9)],
)
def test_points_lie_in_their_ward(model, count, least):
    real, centres = wards(count)
    made = fit(real, model, protection={"person": False}).sample(1000, seed=1).to_pandas()
    made = made[made.ward != "(other)"]
    off = np.abs(made[["lat", "lon"]].to_numpy() - centres[made.ward.str[1:].astype(int)])
    assert (off.max(axis=1) <= 0.01).mean() >= least


def test_no_point_is_drawn_beyond_the_outermost_people_of_its_ward():
    real, _ = wards()
    real.loc[0, "lat"] += 0.05
    made = fit(real).sample(9000, seed=1).to_pandas()
    fifth = real.groupby("ward").lat.agg(lambda lat: lat.nlargest(5).min())
    assert (made.lat < made.ward.map(fifth)).all()


def diagnoses(are_neighbours=True, rows=25_000):
    """A long tail of codes, of which 25 rare ones are women's."""
    rng = np.random.default_rng(0)
    sex, weights = rng.choice(["F", "M"], rows), 1 / np.arange(1, 601)
    code = rng.choice(600, rows, p=weights / weights.sum())
    code = np.where((sex == "F") & (rng.random(rows) < 0.015), rng.integers(600, 625, rows), code)
    names = np.array(
        [f"D{at:03}" for at in (range(625) if are_neighbours else rng.permutation(625))]
    )
    return pd.DataFrame({"sex": sex, "code": names[code]}), names[600:]


@pytest.mark.parametrize("are_neighbours", [True, False])
def test_rare_codes_keep_to_their_group_and_keep_their_share(are_neighbours):
    real, womens = diagnoses(are_neighbours)
    made = fit(real).sample(60_000, seed=1).to_pandas()
    assert (made.sex[made.code.isin(womens)] == "M").mean() < 0.05
    kept = real.groupby("code").code.transform("size").ge(5) & real.code.isin(womens)
    assert made.code.isin(womens).mean() == pytest.approx(kept.mean(), rel=0.15)


def stays():
    rng = np.random.default_rng(0)
    discharge = rng.choice(["died", "home", "hospice", "ward"], 4000, p=[0.03, 0.6, 0.07, 0.3])
    back = np.where(discharge == "died", "no", rng.choice(["late", "no", "soon"], 4000))
    return pd.DataFrame({"discharge": discharge, "back": back, "days": rng.integers(1, 9, 4000)})


def readmitted_dead(table):
    return ((table.discharge == "died") & (table.back != "no")).sum()


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_the_dead_are_not_readmitted(model, tmp_path):
    fit(stays(), model).save(tmp_path)
    made = Synthesizer.load(tmp_path).sample(2000, seed=1).to_pandas()
    assert (made.discharge == "died").any()
    assert readmitted_dead(made) == 0


def test_exclusions_leave_the_shares_and_conditions_alone():
    real, fitted = stays(), fit(stays())
    made = fitted.sample(40_000, seed=1).to_pandas()
    for name in ("discharge", "back"):
        shares = [one[name].value_counts(normalize=True).sort_index() for one in (made, real)]
        assert shares[0].tolist() == pytest.approx(shares[1].tolist(), rel=0.08)
    assert set(fitted.sample(300, where="discharge=died")["back"].to_pylist()) == {"no"}
    assert "died" not in fitted.sample(300, where="back=soon")["discharge"].to_pylist()
    with pytest.raises(InputError, match="never occur with"):
        fitted.sample(5, where=["discharge=died", "back=soon"])


def test_one_outlier_changes_nothing_that_is_stored_of_an_exclusion():
    real = stays()
    outlier = pd.DataFrame({"discharge": ["died"], "back": ["soon"], "days": [3]})
    plans = [
        fit(one)._engine.sampler.transformer.plan
        for one in (real, pd.concat([real, outlier], ignore_index=True))
    ]
    assert plans[0].exclusions.pairs == plans[1].exclusions.pairs != []


def test_evidence_is_counted_in_people():
    """Twelve people of 500 rows each: that six of them lack a value may well be chance."""
    who = np.arange(6000) // 500
    real = pd.DataFrame({"tall": who < 6, "back": np.arange(6000) % np.where(who < 6, 2, 3)})
    assert fit(real.assign(who=who), protection={"person": "who"}).relations == []
    assert fit(real).relations == [
        "some values of 'tall' rarely or never occur with some of 'back'"
    ]


@pytest.mark.parametrize("seed", range(20))
def test_chance_alone_leaves_no_cell_absent(seed):
    rng = np.random.default_rng(seed)
    first, second = (rng.dirichlet(np.full(rng.integers(2, most), 0.5)) for most in (700, 40))
    assert not absent_cells(rng.poisson(30_000 * np.outer(first, second)), 5, pairs=10).any()


@pytest.mark.parametrize(
    ("people", "held", "is_absent"),
    [(2000, 0, True), (2000, 1, True), (2000, 2, False), (2000, 3, False), (200_000, 3, True)],
)
def test_a_rare_pair_is_not_an_impossible_one(people, held, is_absent):
    """Three people are a rare pair where chance gives 130, and slips where it gives 13,000."""
    counts = np.array([[0.3, 0.24], [0.19, 0.03], [0.24, 0]]) * people
    counts[2, 1] = held
    assert absent_cells(counts, 5, pairs=190)[2, 1] == is_absent


@pytest.mark.parametrize(("is_sudden", "relations"), [(True, 1), (False, 0)])
def test_a_pair_that_fades_out_along_a_number_is_not_excluded(is_sudden, relations):
    rng = np.random.default_rng(0)
    months = rng.integers(0, 70, 2000)
    chance = 0.4 * (months > 15) if is_sudden else 0.9 * (months / 70) ** 3
    real = {"months": months, "is_bound": rng.random(2000) < chance}
    assert not real["is_bound"][months < 8].any()
    assert len(fit(real).relations) == relations


def test_a_sources_relations_are_read_off_another_table():
    real = pa.table(stays().assign(fee=lambda t: t.days * 70))
    shuffled = real.to_pandas().apply(np.random.default_rng(0).permutation)
    own, other = violations(real, decide(real, FitSpec()), real, pa.table(shuffled))
    assert not any(rows.any() for rows in own.values())
    broken = {frozenset(label.columns): rows.sum() for label, rows in other.items()}
    assert broken == {
        frozenset({"discharge", "back"}): readmitted_dead(shuffled),
        frozenset({"days", "fee"}): (shuffled.fee != shuffled.days * 70).sum(),
    }
