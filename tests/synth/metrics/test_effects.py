import numpy as np
import pyarrow as pa
import pytest
from scipy import special, stats

from synth.inference.decisions import decide
from synth.metrics.effects import MAX_TERMS, effects
from synth.metrics.inputs import Inputs
from synth.metrics.learned import Learned
from synth.metrics.regression import independent, regress
from synth.metrics.subsets import Tables
from synth.metrics.target import find_target
from synth.spec.fitting import FitSpec

PLANTED = {("dose", None), ("income", None), ("region", 1)}


def patients(rows, seed, kind="linear"):
    """`noise` and the region west have no effect."""
    rng = np.random.default_rng(seed)
    dose, income, noise = rng.normal(size=(3, rows))
    region = rng.choice(["north", "south", "west"], rows, p=[0.5, 0.3, 0.2])
    signal = 0.8 * dose - 0.5 * income + (region == "south")
    y = signal + rng.normal(size=rows)
    if kind == "logistic":
        y = rng.random(rows) < special.expit(signal - 1)
    return pa.table({"dose": dose, "income": income, "noise": noise, "region": region, "y": y})


def found(train, synthetic, holdout=None, **protection):
    decisions = decide(train, FitSpec.parse({"protection": {"person": False} | protection}))
    inputs = Inputs.of(Tables(train, holdout or synthetic, synthetic), decisions, 0)
    target = find_target(train, "y", decisions)
    return effects(target, Learned(inputs).features, inputs)


def fates(result):
    return {(one.column, one.level): one.fate for one in result.effects}


def replaced(table, **columns):
    return pa.table({name: table[name] for name in table.column_names} | columns)


def test_a_logistic_regression_gives_a_two_by_two_tables_odds_ratio_and_woolfs_error():
    counts = np.array([4000, 1000, 1500, 3000])
    x, y = np.repeat([0.0, 0, 1, 1], counts), np.repeat([0.0, 1, 0, 1], counts)
    fit = regress(x[:, None], y, True, None)
    assert fit.coefficients[0] == pytest.approx(np.log(8), rel=2e-3)
    assert fit.errors[0] == pytest.approx(np.sqrt((1 / counts).sum()), rel=2e-3)


def test_a_linear_regression_gives_least_squares_and_counts_a_person_once():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    y, known = x / 2 + noise, stats.linregress(x, x / 2 + noise)
    people = np.repeat(np.arange(2000), 9)
    for fit in (
        regress(x[:, None], y, False, None),
        regress(x[people, None], y[people], False, people),
    ):
        assert fit.coefficients[0] == pytest.approx(known.slope)
        assert fit.errors[0] == pytest.approx(known.stderr, rel=0.05)


def test_terms_that_earlier_ones_determine_are_left_out():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    assert independent(np.column_stack([a, np.full(200, 0.1), b, a - b + c / 100, c])) == [0, 2, 4]


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_planted_effects_are_found_and_each_fault_is_named(kind):
    train, fresh = patients(3000, 0, kind), patients(3000, 1, kind)
    good = found(train, fresh)
    assert fates(good) == dict.fromkeys(PLANTED, "kept")
    assert (good.kept.value, good.kept.real, good.terms) == (1, 1, 5)
    scale = np.std(train["y"]) if kind == "linear" else 1
    assert [one.real * scale for one in good.effects if one.column == "dose"] == [
        pytest.approx(0.8, abs=0.1)
    ]
    faulty = replaced(
        fresh,
        dose=np.random.default_rng(2).permutation(fresh["dose"]),
        income=-fresh["income"].to_numpy(),
        noise=fresh["dose"],
    )
    bad = found(train, faulty, fresh)
    assert fates(bad) == {
        ("dose", None): "lost",
        ("income", None): "reversed",
        ("region", 1): "kept",
        ("noise", None): "invented",
    }
    assert (bad.kept.value, bad.kept.real) == (pytest.approx(1 / 3), 1)


def test_more_rows_do_not_rescue_a_remnant_and_few_rows_are_expected_to_lose():
    train, many = patients(500, 0), patients(40_000, 1)
    faint = many["y"].to_numpy() - 0.76 * many["dose"].to_numpy()
    assert fates(found(train, replaced(many, y=faint), train))["dose", None] == "lost"
    few = [found(train, patients(30, seed)) for seed in range(1, 21)]
    assert few[0].expected < 0.85
    assert np.mean([one.kept.value for one in few]) == pytest.approx(few[0].expected, abs=0.15)


def test_a_persons_many_rows_make_no_chance_effect_clear():
    once = patients(150, 0).append_column("id", pa.array(np.arange(150) + 10**6))
    train = once.take(np.repeat(np.arange(150), 100))
    others = replaced(patients(150, 1), id=np.arange(150))
    assert ("noise", None) not in fates(found(train, others, person="id"))
    assert ("noise", None) in fates(found(train.drop_columns("id"), others))


def test_awkward_columns_leave_the_effects_in_place():
    def awkward(seed):
        table, rows = patients(3000, seed, "logistic"), np.arange(3000)
        y, dose = table["y"].to_numpy(False), table["dose"].to_numpy()
        return replaced(
            table,
            dose=np.where(rows < 3, 1e300, dose),
            noise=pa.array(table["noise"].to_numpy(), mask=y & (rows % 2 == 0)),  # It separates.
            region=np.where(y & (rows % 100 == 1), "rare", table["region"].to_numpy(False)),
            debt=-2 * table["income"].to_numpy(),
        )

    result = found(awkward(0), awkward(1))
    assert fates(result) == dict.fromkeys(PLANTED | {("noise", None)}, "kept")
    assert {one.kind for one in result.effects if one.column == "noise"} == {"null"}
    collapsed = found(awkward(0), awkward(1).take([0] * 50))
    assert set(fates(collapsed).values()) == {"lost"}


def test_each_class_is_set_against_the_commonest():
    def graded(seed):
        table, rng = patients(4000, seed), np.random.default_rng(seed + 10)
        utility = [
            np.full(4000, 1.5),
            table["dose"].to_numpy() + 0.3,
            -table["income"].to_numpy() - 1,
        ]
        choice = (utility + rng.gumbel(size=(3, 4000))).argmax(0)
        return replaced(table, y=np.array(["a", "b", "c"])[choice])

    result = found(graded(0), graded(1))
    assert {(one.column, one.outcome, one.base): one.real for one in result.effects} == {
        ("dose", 1, 0): pytest.approx(1, abs=0.15),
        ("income", 2, 0): pytest.approx(-1, abs=0.15),
    }


def test_a_wide_table_keeps_its_strongest_terms_and_noise_has_no_effect():
    def wide(seed):
        noise = np.random.default_rng(seed + 10).normal(size=(MAX_TERMS + 10, 1600))
        return pa.table(
            {f"n{j}": one for j, one in enumerate(noise)} | patients(1600, seed).to_pydict()
        )

    train = wide(0)
    result = found(train, wide(1))
    assert result.terms <= MAX_TERMS
    assert fates(result) == dict.fromkeys(PLANTED, "kept")
    assert found(*[patients(500, seed).select(["noise", "y"]) for seed in (0, 1)]).kept is None
