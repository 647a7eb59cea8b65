"""A check's state, and whom it refuses."""

import json

import numpy as np
import pytest

from synth.gate import Direction, Question, State, Verdict, judge
from synth.gate.terms import Terms
from synth.metrics.figures import Figure
from synth.metrics.scorecard import score
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy, Key
from synth.spec.whole import Spec
from tests.synth.gate.tables import FRESH, HOLDOUT, ROWS, TRAIN, replaced

SOUND = score(TRAIN, HOLDOUT, FRESH, target="plan")
LENIENT = FitSpec.parse({"protection": {"epsilon": 1}, "relations": False})
BAD = Figure(value=0.99)
TOLERANCES = [
    question for question in Question if question.key not in (None, Key.MIN_ROWS, Key.EFFICACY_LOSS)
]


def only(verdict, question):
    (check,) = (check for check in verdict.results if check.question is question)
    return check


@pytest.mark.parametrize(
    ("tolerance", "value", "state"),
    [
        (None, 0.1, State.PASSED),
        (None, 0.3, State.FAILED),
        (0.01, 0.15, State.FAILED),
        (0.1, 0.1, State.PASSED),
        (0.5, 0.0, State.LOOSENED),
        (0.5, 0.3, State.LOOSENED),
        (0.5, 0.6, State.FAILED),
        (1, 1.0, State.OFF),
        (1, None, State.NOT_RUN),
    ],
)
def test_each_state(tolerance, value, state):
    figure = None if value is None else Figure(value=value, chance=0.1)
    check = Terms(GatePolicy(max_sum_error=tolerance)).at_most(Question.SUM, figure, ["fee"])
    assert (check.state, check.key) == (state, "max_sum_error")
    assert check.asks == "Are the mean and the sum of fee off?"


@pytest.mark.parametrize("question", TOLERANCES)
def test_a_limit_that_the_spec_sets_refuses_whatever_made_the_rows(question):
    usual = GatePolicy().setting(question.key).value
    for tolerance in (0.0, 0.9, 0.5 if usual is None else usual):
        terms = Terms(GatePolicy.parse({question.key: tolerance}), LENIENT, is_noisy=True)
        assert not Verdict(results=[terms.at_most(question, BAD)]).passed


def test_a_limit_is_still_set_once_its_spec_was_written_out_whole():
    spec = Spec.parse({"source": "a.parquet", "gate": {"max_regression": 0.05}})
    terms = Terms(GatePolicy.parse(spec.gate.model_dump()), FitSpec(model="ctgan"))
    assert terms.at_most(Question.REGRESSION, BAD).refuses
    assert not terms.at_most(Question.TAILS, BAD).refuses


@pytest.mark.parametrize(
    ("question", "terms", "refuses"),
    [
        (Question.SHAPE, {"made_by": LENIENT, "is_noisy": True}, True),
        (Question.TAILS, {}, True),
        (Question.TAILS, {"made_by": FitSpec()}, True),
        (Question.TAILS, {"made_by": FitSpec(model="ctgan")}, False),
        (Question.BROKEN_LINK, {"made_by": FitSpec()}, True),
        (Question.BROKEN_LINK, {"made_by": FitSpec(relations=False)}, False),
        (Question.DEPENDENCE, {"made_by": FitSpec(model="ctgan")}, True),
        (Question.DEPENDENCE, {"is_noisy": True}, False),
        (Question.WITHHELD, {}, False),
    ],
)
def test_whom_a_usual_limit_refuses(question, terms, refuses):
    verdict = Verdict(results=[Terms(GatePolicy(), **terms).at_most(question, BAD)])
    assert (len(verdict.failures), len(verdict.warnings)) == (refuses, not refuses)


def test_no_leak_is_ever_waived():
    terms = Terms(GatePolicy(), LENIENT, is_noisy=True)
    assert all(terms.at_most(one, BAD).refuses for one in Question if one.topic.is_leak)


def test_a_weaker_models_regression_refuses_once_the_spec_limits_it():
    region = np.where(np.arange(ROWS) % 5, FRESH["region"], min(TRAIN["region"].to_pylist()))
    worse = score(TRAIN, HOLDOUT, replaced(FRESH, region=region))
    given = {"made_by": FitSpec(model="ctgan"), "live": SOUND}
    assert judge(worse, GatePolicy(), **given).passed
    failures = judge(worse, GatePolicy(max_regression=0.05), **given).failures
    assert {check.question for check in failures} == {Question.REGRESSION}


def test_a_limit_is_loose_or_not_by_what_is_usual_for_the_model():
    policy = GatePolicy(max_column_error=0.1, min_rows=10, max_detection=0.9, max_copies=0.001)
    assert [one.key for one in judge(SOUND, policy).loosened] == ["min_rows"]
    verdict = judge(SOUND, policy, made_by=FitSpec())
    assert verdict.explain().endswith(
        "min_rows is 10 instead of 100; max_column_error is 0.1 instead of 0.05."
    )


def test_the_verdict_lists_what_was_off_or_not_run_and_counts_neither():
    verdict = judge(SOUND, GatePolicy(max_copies=1))
    assert only(verdict, Question.COPIED_ROWS).state is State.OFF
    for question in (Question.AUDIT, Question.DETECTION, Question.EFFICACY, Question.REGRESSION):
        assert only(verdict, question).state is State.NOT_RUN
    assert verdict.checks == judge(SOUND, GatePolicy()).checks - 1


def test_two_figures_must_be_at_least_their_limits():
    verdict = judge(SOUND, GatePolicy(min_rows=10**6, max_efficacy_loss=0.2))
    rows, efficacy = (only(verdict, one) for one in (Question.SOURCE_ROWS, Question.EFFICACY))
    assert rows.direction is efficacy.direction is Direction.AT_LEAST
    assert verdict.failures == [rows]
    assert efficacy.limit == pytest.approx(SOUND.efficacy.mean.real - 0.2)


def test_a_failure_has_the_keys_that_programs_read():
    stored = json.loads(judge(SOUND, GatePolicy(), audit=BAD).model_dump_json())
    assert (stored["passed"], stored["warnings"]) == (False, [])
    (failure,) = stored["failures"]
    known = {"check": "membership audit", "column": None, "value": 0.99, "threshold": 0.1}
    assert known.items() <= failure.items()
