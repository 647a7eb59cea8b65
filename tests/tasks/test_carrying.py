"""When the live release's rows are carried, and what is done when the gate would refuse them."""

import pytest

from prefect_synth.tasks.runtime.identity import basis_digests
from prefect_synth.tasks.stages.review_carried import Remedy, review_carried
from synth.dataset.folding import ROWS
from synth.fitting.deciding import decide_dataset
from synth.gate import Question, Verdict
from synth.gate.terms import Terms
from synth.metrics.figures import Figure
from synth.release.series.state import Basis
from synth.spec.gate import GatePolicy
from synth.spec.whole import Spec
from tests.harness import small_table
from tests.shop import SCHEMA

TABLE = small_table()
RULES = [{"unique": ["amount", "customer_age"]}]


def basis(table=TABLE, sides="a", **keys):
    spec = Spec.parse({"source": "t.parquet"} | keys)
    return Basis.of(basis_digests(spec), sides, decide_dataset({ROWS: table}, spec))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"rows": 9, "gate": {"min_rows": 5}, "keep": 2, "target": "online", "seed": 0}, None),
        ({"model": "clbn"}, "the spec's model changed"),
        ({"shares": {"online": {True: 0.5}}}, "the spec's shares changed"),
        ({"seed": 1}, "the spec's seed changed"),
        ({"holdout": 0.3}, "the spec's holdout changed"),
        ({"protection": {"min_rows": 9}}, "the spec's protection changed"),
        ({"columns": {"amount": "drop"}}, "the spec's columns changed"),
        ({"sides": "b"}, "the holdout's key was lost, or other columns now tell who a person is"),
        ({"table": TABLE.drop_columns("online")}, "the column 'online' was learned, and is absent"),
    ],
)
def test_what_stops_rows_from_being_carried(keys, reason):
    assert basis(**keys).difference_from(basis()) == reason


def test_new_rules_retire_rows_and_do_not_stop_the_others_from_being_carried():
    tables = SCHEMA["tables"] | {"cards": SCHEMA["tables"]["cards"] | {"rules": RULES}}
    for before, after in [({}, {"rules": RULES}), (SCHEMA, SCHEMA | {"tables": tables})]:
        specs = (Spec.parse({"source": "t"} | keys) for keys in (before, after))
        assert basis_digests(next(specs)) == basis_digests(next(specs))


@pytest.mark.parametrize(
    ("failed", "renewed", "remedy"),
    [
        ([], 0.0, Remedy.NONE),
        ([Question.SHAPE], 0.0, Remedy.RETIRE_MORE),
        ([Question.SHAPE], 0.5, Remedy.DRAW_ANEW),
        ([Question.SHAPE, Question.COPIED_ROWS], 0.0, Remedy.DRAW_ANEW),
        ([Question.COPIED_ROWS, Question.ADDED_COPIES], 0.0, Remedy.NONE),
        ([Question.SHAPE, Question.AUDIT], 0.0, Remedy.NONE),
    ],
)
def test_a_leak_of_todays_model_is_never_drawn_again(failed, renewed, remedy):
    checks = [Terms(GatePolicy()).at_most(question, Figure(value=1)) for question in failed]
    assert review_carried.fn(Verdict(results=checks), renewed) is remedy
