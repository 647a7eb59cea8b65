"""Each check of wrong data, on rows with that fault and on rows without it."""

import numpy as np
import pyarrow as pa
import pytest

from synth.gate import judge
from synth.metrics.scorecard import score
from synth.spec.columns import ColumnSpec, Protection
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy
from tests.synth.gate.tables import replaced, shuffled

ROWS = 2400
OPTIONS = {
    "protection": Protection(person=False),
    "columns": {"basket": ColumnSpec(role="text", fake="code")},
}


def orders(rows, seed):
    rng = np.random.default_rng(seed)
    net, tax, plan = rng.integers(100, 9000, rows), rng.integers(0, 900, rows), rng.choice(3, rows)
    return pa.table(
        {
            "basket": [f"B-{n:08}" for n in rng.integers(0, 10**8, rows // 6).repeat(6)],
            "email": [f"u{n}@mail.test" for n in rng.integers(0, 10**12, rows)],
            "amount": rng.lognormal(4, 0.8, rows),
            "net": net,
            "tax": tax,
            "total": net + tax,
            "plan": np.array(["free", "plus", "gold"])[plan],
            "paid by": np.array(["none", "card", "bank", "cash"])[plan + rng.choice(2, rows)],
            "region": rng.choice(list("NESW"), rows),
        }
    )


TRAIN, HOLDOUT, FRESH = orders(ROWS, 0), orders(ROWS // 4, 1), orders(ROWS, 2)
AMOUNT, IS_TOUCHED = FRESH["amount"].to_numpy(), np.arange(ROWS) % 7 == 0


def scored(synthetic):
    return score(TRAIN, HOLDOUT, synthetic, **OPTIONS)


def named(findings):
    return {(finding.check, *sorted(finding.columns)) for finding in findings}


def touched(name, value):
    cells = np.array(FRESH[name].to_pylist(), dtype=object)
    cells[IS_TOUCHED] = value
    return {name: pa.array(cells, FRESH[name].type)}


SOUND = scored(FRESH)
FAULTS = [
    ({"amount": AMOUNT * 1.25}, "mean and sum", ["amount"]),
    ({"amount": np.append(AMOUNT[1:], 1e12)}, "mean and sum", ["amount"]),
    ({"amount": AMOUNT.clip(max=np.quantile(AMOUNT, 0.97))}, "tails", ["amount"]),
    ({"amount": np.where(np.arange(ROWS) % 50, AMOUNT, -1.0)}, "tails", ["amount"]),
    (touched("total", 4321), "broken relation", ["net", "tax", "total"]),
    (touched("paid by", "none"), "broken relation", ["paid by", "plan"]),
    (touched("region", "(other)"), "emptied column", ["region"]),
    (touched("amount", np.nan), "emptied column", ["amount"]),
    (touched("email", " "), "emptied column", ["email"]),
    ({"email": [f"user{n}" for n in range(ROWS)]}, "unparsed values", ["email"]),
    ({"basket": [f"{n // 6}/x" for n in range(ROWS)]}, "unparsed values", ["basket"]),
    ({"basket": [f"B-{n:09}" for n in range(ROWS)]}, "group sizes", ["basket"]),
    ({"basket": [f"B-{n % 5:09}" for n in range(ROWS)]}, "group sizes", ["basket"]),
]


@pytest.mark.parametrize(("columns", "check", "names"), FAULTS)
def test_a_fault_refuses_the_default_model_and_warns_of_a_weaker_one(columns, check, names):
    scores = scored(replaced(FRESH, **columns))
    for made_by in (None, FitSpec()):
        assert (check, *names) in named(judge(scores, GatePolicy(), made_by=made_by).failures)
    weaker = judge(scores, GatePolicy(), made_by=FitSpec(model="ctgan"))
    assert weaker.passed
    assert (check, *names) in named(weaker.warnings)


def test_fresh_rows_pass_every_one_of_these_checks():
    verdict = judge(SOUND, GatePolicy(), made_by=FitSpec())
    assert verdict.failures == verdict.warnings == []
    assert {check for _, check, _ in FAULTS} <= {
        one.check for one in verdict.results if one.is_judged
    }


def test_what_protection_clips_is_no_error():
    def with_giants(table):
        return replaced(
            table, amount=np.append(table["amount"].to_numpy()[4:], [1e5, 2e5, 3e5, 1e6])
        )

    assert judge(score(with_giants(TRAIN), HOLDOUT, FRESH, **OPTIONS), GatePolicy()).passed


def test_a_column_that_protection_empties_passes_with_a_warning():
    rare = [replaced(t, region=np.arange(len(t)).astype(str)) for t in (TRAIN, HOLDOUT)]
    columns = OPTIONS["columns"] | {"region": ColumnSpec(role="category")}
    scores = score(
        *rare, replaced(FRESH, region=["(other)"] * ROWS), **OPTIONS | {"columns": columns}
    )
    verdict = judge(scores, GatePolicy())
    assert verdict.passed
    assert named(verdict.warnings) == {("withheld values", "region")}


def test_relations_that_the_spec_gives_up_only_warn():
    scores = scored(shuffled(FRESH, ["tax"]))
    verdict = judge(scores, GatePolicy(max_column_loss=1), made_by=FitSpec(relations=False))
    assert ("broken relation", "net", "tax", "total") in named(verdict.warnings)
    assert "broken relation" not in {finding.check for finding in verdict.failures}


SKEWED = scored(replaced(FRESH, region=np.where(np.arange(ROWS) % 4, FRESH["region"], "N")))


def test_the_default_models_limits_are_tighter_unless_the_spec_sets_its_own():
    assert named(judge(SKEWED, GatePolicy(), made_by=FitSpec()).failures) == {
        ("shape error", "region")
    }
    assert judge(SKEWED, GatePolicy(max_column_error=0.2), made_by=FitSpec()).passed
    assert judge(SKEWED, GatePolicy(), made_by=FitSpec(model="ctgan")).passed
    assert judge(SKEWED, GatePolicy()).passed


def test_a_release_that_is_clearly_worse_than_the_live_one_is_refused():
    worse = ("regression of shape error", "region")
    assert judge(SKEWED, GatePolicy()).passed
    assert worse in named(judge(SKEWED, GatePolicy(), live=SOUND).failures)
    weaker = judge(SKEWED, GatePolicy(), made_by=FitSpec(model="ctgan"), live=SOUND)
    assert worse in named(weaker.warnings)
    assert judge(scored(orders(ROWS, 3)), GatePolicy(), live=SOUND).passed
    assert judge(SOUND, GatePolicy(), live=SKEWED).passed


@pytest.mark.parametrize("basis", [None, "less protected"])
def test_a_live_release_with_other_protection_sets_no_bar(basis):
    assert judge(SKEWED, GatePolicy(), live=SOUND.model_copy(update={"basis": basis})).passed
