import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import Synthesizer, evaluate
from synth.columns.people import ValueCounts
from synth.columns.public_lists import area_lists
from synth.fakers.names import whole_hashes
from synth.fakers.words import made_up_words
from synth.inference.decisions import decide
from synth.inference.stand_ins import GROUPS, noun_of
from synth.spec.fitting import FitSpec

COUNTRIES, CODES = (one.to_pylist() for _, one in area_lists()[:2])
TOWNS = made_up_words("city", "de_DE")


def with_rare(common, rare, rows=600):
    values = [*np.resize(common, rows - len(rare)), *rare]
    return np.random.default_rng(0).permutation(values)


@pytest.fixture(scope="module")
def tables():
    real = pd.DataFrame(
        {
            "land": with_rare(COUNTRIES[:5], COUNTRIES[5:60]),
            "code": with_rare(CODES[:5], CODES[5:60]),
            "city": np.char.upper(with_rare(TOWNS[:5], TOWNS[5:300])),
            "employer": pd.Categorical(with_rare(["Acme"], [f"{one} Bau" for one in TOWNS[:99]])),
            "company_name": made_up_words("company", "fr_FR")[:600],
            "colour": with_rare(["red", "blue"], [f"shade {one}" for one in "abcdefghijklmnop"]),
        }
    )
    model = Synthesizer(model="independent", seed=0).fit(real)
    return real, pa.table(model.sample(2000)).to_pandas()


@pytest.mark.parametrize("name", ["land", "code", "city", "employer"])
def test_a_rare_place_or_company_becomes_one_that_is_not_in_the_source(tables, name):
    real, made = (table[name].astype(str) for table in tables)
    counts = real.value_counts()
    is_new = ~made.isin(counts.index)
    assert not made.isin([*counts.index[counts < 5], "(other)"]).any()
    assert is_new.mean() == pytest.approx((real.map(counts) < 5).mean(), abs=0.04)
    assert made[is_new].nunique() > 5


def test_stand_ins_are_of_the_columns_kind(tables):
    _, made = tables
    assert set(made["land"]) < set(COUNTRIES)
    assert set(made["code"]) < set(CODES)
    assert made["city"].str.isupper().all()
    assert made["company_name"].nunique() > 1500
    assert "(other)" in set(made["colour"])


def test_the_list_of_stand_ins_does_not_tell_which_country_is_real():
    def stand_ins(rare):
        table = pa.table({"land": with_rare(COUNTRIES[:5], [rare, max(COUNTRIES, key=len)])})
        return decide(table, FitSpec()).forms.steps[0].values

    groups = whole_hashes(COUNTRIES) % GROUPS
    alike = [one for one, group in zip(COUNTRIES, groups, strict=True) if group == groups[100]]
    assert len(alike) > 3
    assert stand_ins(alike[-1]) == stand_ins(alike[-2])


def test_the_gate_reads_stand_ins_as_rare_and_still_sees_real_ones(tables):
    real, _ = tables
    train, holdout = real[:480], real[480:]
    forms = decide(pa.table(real), FitSpec()).forms
    assert forms.read(pa.table(real)).to_pandas().equals(real)
    made = Synthesizer(model="independent", seed=0).fit(train).sample(480)
    assert evaluate(train, made, holdout=holdout).passed
    copied = pa.table(made).to_pandas().assign(city=train["city"].to_numpy()[::-1])
    assert not evaluate(train, copied, holdout=holdout).passed


def test_codes_of_languages_are_not_those_of_countries():
    def noun(codes):
        return noun_of("code", ValueCounts.of(pa.chunked_array([codes.split()]), None))

    assert noun("DE FR ES IT PT NL PL RU TR US") == "country"
    assert noun("de fr es it pt nl pl ru tr en") != "country"
    assert noun("DE FR ES IT PT NL PL EN JA ZH") != "country"
