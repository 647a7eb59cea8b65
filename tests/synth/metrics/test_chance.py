"""What fresh real rows do by chance, where a tail is extreme or people are few."""

import numpy as np
import pyarrow as pa
import pytest

from synth.inference.decisions import decide
from synth.metrics.inputs import Inputs
from synth.metrics.learned import Learned
from synth.metrics.noise import design_effect, design_effects
from synth.metrics.subsets import Tables
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec
from synth.spec.gate import ANY_MODEL, Key


def first_column(train, holdout, synthetic, person=False):
    tables = Tables(*map(pa.table, (train, holdout, synthetic)))
    decisions = decide(tables.train, FitSpec(protection=Protection(person=person)))
    return Learned(Inputs.of(tables, decisions, 0)).columns()[0]


def transfers(seed):
    """Most are small. One in 200 is a file of one size, and those hold much of the sum."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(4000) < 0.005, 60_000, rng.lognormal(5, 1, 4000).round())


def amounts(seed):
    return np.random.default_rng(seed).lognormal(5, 0.5, 4000).round()


@pytest.mark.parametrize(
    ("column", "factor", "outliers", "is_wrong"),
    [
        (transfers, 1, [5e6], False),
        (transfers, 1, [5e6, 5e6], False),
        (transfers, 1, [5e6] * 10, True),
        (transfers, 1, [1e11], True),
        (transfers, 5, [], True),
        (amounts, 1, [5e6], True),
        (amounts, 1, [5e4] * 5, True),
        (amounts, 1.15, [], True),
    ],
)
def test_only_a_heavy_tail_may_hold_a_far_value(column, factor, outliers, is_wrong):
    made = np.append(column(2) * factor, outliers)
    score = first_column({"x": column(0)}, {"x": column(1)}, {"x": made})
    assert (score.mean.excess > ANY_MODEL[Key.SUM_ERROR]) == is_wrong


def test_no_figure_tells_how_far_out_one_held_out_value_is():
    scores = [
        first_column({"x": amounts(0)}, {"x": np.append(amounts(1), far)}, {"x": amounts(2)})
        for far in (1e7, 1e9)
    ]
    assert scores[0] == scores[1]


@pytest.mark.parametrize(("rare", "figure"), [("z", "lost_category"), (None, "lost_nulls")])
@pytest.mark.parametrize("is_few_peoples", [True, False])
def test_a_value_of_a_few_people_may_be_absent_among_others(rare, figure, is_few_peoples):
    def visits(seed, has_rare):
        rng, rows = np.random.default_rng(seed), np.arange(2000)
        kind = rng.choice(["x", "y"], 2000).astype(object)
        if has_rare:
            kind[rows < 60 if is_few_peoples else rows % 33 == 0] = rare
        return {"kind": kind, "who": rows // 10 + 1000 * seed}

    score = first_column(visits(0, True), visits(1, False), visits(2, False), person="who")
    assert (getattr(score, figure).excess <= 0) == is_few_peoples


def test_each_codes_design_effect_is_that_of_its_own_share():
    rng = np.random.default_rng(0)
    people = rng.integers(0, 40, 600)
    codes = np.where(rng.random(600) < 0.5, people % 3, rng.integers(0, 5, 600))
    each = [design_effect(codes == code, people) for code in range(6)]
    assert design_effects(codes, 6, people) == pytest.approx(each)
