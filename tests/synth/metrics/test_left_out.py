"""Real rows that scoring leaves out may still have been copied."""

import numpy as np
import pyarrow as pa
import pytest

from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.gate.questions import Question
from synth.metrics.scorecard import score_dataset
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy

ABOUT = {"people": {"key": "id"}, "visits": {"parents": {"id": "people"}}}


def clinic(seed, first_id, visits_each):
    rng, ids = np.random.default_rng(seed), first_id + np.arange(100)
    visits = {name: rng.integers(0, 60, 100 * visits_each) for name in ("pulse", "fee", "wait")}
    return {
        "people": pa.table({"id": ids, "age": rng.integers(18, 90, 100)}),
        "visits": pa.table({"id": np.repeat(ids, visits_each)} | visits),
    }


@pytest.mark.parametrize("is_copied", [False, True])
def test_copies_of_rows_past_max_children_are_refused(is_copied):
    train, holdout, made = clinic(0, 0, 4), clinic(1, 100, 4), clinic(2, 200, 2)
    if is_copied:
        cut = train["visits"].filter(np.arange(400) % 4 >= 2)
        made["visits"] = cut.set_column(0, "id", made["visits"]["id"])
    spec = DatabaseSpec.parse({"root": "people", "tables": ABOUT, "max_children": 2})
    scores = score_dataset(train, holdout, made, decide_dataset(train, spec))
    failed = {(one.question, one.table) for one in judge(scores, GatePolicy()).failures}
    assert ((Question.COPIED_ROWS, "visits") in failed) == is_copied
