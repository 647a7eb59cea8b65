"""Made-up tables of known structure, and the gate's findings on them."""

import numpy as np
import pyarrow as pa

from synth.gate import judge
from synth.metrics.scorecard import score
from synth.spec.gate import GatePolicy

ROWS = 1500


def people(rows, seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, rows)
    plan = np.where(age + rng.normal(0, 8, rows) > 50, "senior", "basic")
    return pa.table(
        {
            "id": rng.choice(90_000_000, rows, replace=False) + 10_000_000,
            "age": age,
            "income": rng.lognormal(9 + age / 50, 0.3),
            "bonus": np.where(rng.random(rows) < 0.92, 0, rng.gamma(2, 500, rows)),
            "plan": plan,
            "region": rng.choice(["north", "south", "isles"], rows, p=[0.6, 0.37, 0.03]),
            "rating": pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.04),
        }
    )


TRAIN, HOLDOUT, FRESH = people(ROWS, 0), people(400, 1), people(ROWS, 2)


def replaced(table, **columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def failed(synthetic, train=TRAIN, holdout=HOLDOUT, policy=None, **options):
    verdict = judge(score(train, holdout, synthetic, **options), policy or GatePolicy())
    assert verdict.passed == (not verdict.failures)
    return {(finding.check, finding.column) for finding in verdict.failures}


def shuffled(table, names):
    rng = np.random.default_rng(0)
    return replaced(table, **{n: table[n].take(rng.permutation(len(table))) for n in names})
