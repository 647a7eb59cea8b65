import pandas as pd
import pyarrow as pa

from synth.fitting.deciding import decide_dataset
from synth.gate import Question, judge_sample
from synth.metrics.conditioned import under_conditions
from synth.metrics.scorecard import score_dataset
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from tests.shop import statements

SPEC = DatabaseSpec.parse({"history": {"of": "account", "order": "day"}})
TRAIN, HOLDOUT, FRESH = (
    statements(people, seed).drop(["balance"]).to_pandas()
    for seed, people in enumerate([320, 80, 900])
)


def east(rows):
    return rows[rows.region == "east"]


def failures(made):
    def tables(*frames):
        return [{"rows": pa.Table.from_pandas(one, preserve_index=False)} for one in frames]

    decisions = decide_dataset(*tables(TRAIN), SPEC)
    whole = score_dataset(*tables(TRAIN, HOLDOUT, made), decisions)
    alike = score_dataset(*tables(east(TRAIN), east(HOLDOUT), made), decisions)
    verdict = judge_sample([under_conditions(whole, alike)], GatePolicy(), SPEC)
    return {check.question for check in verdict.failures}


def test_rows_copied_from_families_that_miss_the_conditions_are_refused():
    others = TRAIN[TRAIN.region != "east"][:200]
    copied = others.assign(region="east", account=others.account + 10**6)
    assert not failures(east(FRESH))
    assert Question.COPIED_ROWS in failures(pd.concat([copied, east(FRESH)]))
