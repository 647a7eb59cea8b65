"""The gate finds people by itself, so it refuses their values when fitting has missed them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import Synthesizer
from synth.columns.roles import Treatment
from synth.fitted.decisions import Decisions
from synth.gate import judge
from synth.metrics.scorecard import score
from synth.spec.columns import Protection, Role
from synth.spec.gate import GatePolicy
from tests.synth.inference.people.tables import IDS, days, faked


def blind(frame, public=(), **protection):
    """Decisions that found nobody, and learn every column."""
    treatments = [
        Treatment(
            name=name,
            role=Role.NUMBER if pd.api.types.is_numeric_dtype(kind) else Role.CATEGORY,
            reason="",
            is_public=name in public,
        )
        for name, kind in frame.dtypes.items()
    ]
    return Decisions(treatments=treatments, protection=Protection(**protection))


def leaking(train, holdout, synthetic, decisions=None):
    tables = (
        pa.Table.from_pandas(one, preserve_index=False) for one in (train, holdout, synthetic)
    )
    verdict = judge(score(*tables, decisions=decisions), GatePolicy())
    return {one.columns[0] for one in verdict.failures if one.check == "personal values"}


def visits(ids, rng, each=8):
    people = pd.DataFrame({"who": ids, "ward": rng.choice(list("ABCDEFGH"), len(ids))})
    people["age"] = rng.integers(18, 90, len(ids))
    rows = people.loc[people.index.repeat(each)].sample(frac=1, random_state=0)
    return rows.assign(cost=rng.lognormal(4, 1, len(rows)).round(2))


def with_new_costs(rows):
    return rows.assign(cost=np.random.default_rng(9).lognormal(4, 1, len(rows)).round(2))


@pytest.mark.parametrize("is_split_by_person", [True, False])
@pytest.mark.parametrize("kind", IDS)
def test_real_ids_with_their_traits_are_refused_and_strangers_pass(kind, is_split_by_person):
    rng = np.random.default_rng(0)
    ids = rng.permutation(pd.unique(np.array(IDS[kind](rng, 500))))
    real, strangers = visits(ids[::2], rng), visits(ids[1::2], rng)
    is_held = (real.index if is_split_by_person else np.arange(len(real))) % 5 == 0
    train, holdout, decisions = real[~is_held], real[is_held], blind(real)
    assert leaking(train, holdout, strangers, decisions) == set()
    assert leaking(train, holdout, with_new_costs(train), decisions) == {"who"}
    few = pd.concat([strangers, with_new_costs(train[train.index % 8 == 1])])
    assert kind == "a sequence" or leaking(train, holdout, few, decisions) == {"who"}


@pytest.mark.parametrize(
    "ids",
    [
        lambda rng: 1000 + rng.choice(9000, 200, replace=False),
        lambda rng: 10 * rng.choice(90_000, 200, replace=False),
        lambda rng: [f"Z{n}" for n in rng.integers(10**7, 10**8, 12)],
    ],
    ids=["short", "round", "few"],
)
def test_ids_that_fix_only_a_ward_are_refused(ids):
    rng = np.random.default_rng(0)
    real = visits(ids(rng), rng, each=20).drop(columns="age")
    train, holdout = real[::2], real[1::2]
    assert leaking(train, holdout, with_new_costs(train), blind(real)) == {"who"}


def test_long_prices_are_no_ids():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"price": rng.integers(10, 150, 3000) * 10**5 - 1, "x": rng.random(3000)})
    assert leaking(real[:1200], real[1200:1800], real[1800:]) == set()


def test_only_the_spec_lifts_the_check():
    rng = np.random.default_rng(0)
    real = visits(IDS["codes"](rng, 250), rng)
    tables = real[:1600], real[1600:], with_new_costs(real[:1600])
    assert leaking(*tables, blind(real)) == {"who"}
    assert leaking(*tables, blind(real, public=["who"])) == set()
    assert leaking(*tables, blind(real, person=False)) == set()


def test_a_household_is_seen_behind_the_person_whom_the_spec_names():
    rng = np.random.default_rng(0)

    def members(start):
        home = np.arange(200).repeat(rng.choice([1, 2, 3, 7], 200))
        income = rng.lognormal(11, 0.5, 200).round(2)[home]
        real = visits([f"M{start + at}" for at in range(len(home))], rng, each=2)
        return real.assign(
            home=[f"H{start + n}" for n in home[real.index]], income=income[real.index]
        )

    real, strangers = members(1000), members(5000)
    train, holdout = real[real.index % 5 > 0], real[real.index % 5 == 0]
    large = train[train.groupby("home").who.transform("nunique") >= 5]
    copied = strangers.assign(
        **{c: np.resize(large[c], len(strangers)) for c in ("home", "income")}
    )
    decisions = blind(real, person="who")
    assert leaking(train, holdout, copied, decisions) == {"home", "income"}
    assert leaking(train, holdout, strangers, decisions) == set()


@pytest.mark.parametrize("has_birthday", [True, False])
def test_what_many_people_share_passes_unless_it_has_a_birthday(has_birthday):
    rng = np.random.default_rng(0)
    rows = visits(IDS["random integers"](rng, 600), rng)
    other = rng.integers(0, 80, len(rows))
    trait = pd.to_datetime(days(rng, 80)) if has_birthday else rng.integers(0, 9, 80)
    rows = rows.assign(other=[f"K{n}" for n in other], trait=trait[other])
    train, holdout, fresh = (rows[np.isin(rows.index % 5, own)] for own in ([0, 1], [2], [3, 4]))
    assert ("other" in leaking(train, holdout, fresh, blind(rows))) == has_birthday


def test_made_up_first_names_are_no_leak():
    rng = np.random.default_rng(0)
    names = {sex: faked("en_US", f"first_name_{sex}", 1500) for sex in ("female", "male")}
    real = pd.concat(pd.DataFrame({"c1": own, "sex": sex}) for sex, own in names.items())
    real = real.assign(age=rng.integers(18, 90, 3000)).sample(frac=1, random_state=0)
    rows = Synthesizer("independent").fit(real[:2400]).sample(2400, seed=0).to_pandas()
    assert leaking(real[:2400], real[2400:], rows) == set()


@pytest.mark.parametrize("kind", ["category", "interval", "str"])
def test_one_persons_extreme_in_a_bands_label_is_refused(kind):
    income = np.random.default_rng(0).lognormal(10, 1, 1500).round(2)
    band = pd.qcut(income, 4)
    real = pd.DataFrame({"income": income, "band": pd.Series(band).astype(kind)})
    real = real.iloc[np.argsort(income != income.max(), kind="stable")]
    assert {name[:4] for name in leaking(real[:700], real[700:900], real[900:])} == {"band"}
