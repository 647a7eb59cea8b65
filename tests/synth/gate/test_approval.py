from types import SimpleNamespace

import pytest

from synth.errors import GateRefusedError, SynthError
from synth.gate import Approved, approve, judge
from synth.inference.decisions import decide
from synth.metrics.scorecard import Scorecard, score
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy
from tests.synth.gate.tables import FRESH, HOLDOUT, TRAIN

SOUND, COPY = score(TRAIN, HOLDOUT, FRESH), score(TRAIN, HOLDOUT, TRAIN)


def files(*digests):
    return [SimpleNamespace(sha256=digest) for digest in digests]


def test_an_approval_holds_for_the_scored_files_alone():
    approved = approve(SOUND, GatePolicy(), files("a", "b"))
    assert approved.verdict.passed
    approved.check(files("b", "a"))
    for others in (files("a"), files("a", "c"), files("a", "b", "b")):
        with pytest.raises(SynthError, match="not the files that the gate passed"):
            approved.check(others)


def test_only_a_pass_makes_an_approval():
    with pytest.raises(GateRefusedError) as refusal:
        approve(COPY, GatePolicy(), files("a"))
    assert not refusal.value.verdict.passed
    with pytest.raises(TypeError):
        Approved(judge(SOUND, GatePolicy()), ("a",))


def database(**cards):
    return Scorecard(rows=SOUND.rows, tables=cards)


def test_one_bad_table_refuses_a_database_and_is_named():
    assert judge(database(customers=SOUND, orders=SOUND), GatePolicy()).passed
    verdict = judge(database(customers=SOUND, orders=COPY), GatePolicy())
    assert {finding.table for finding in verdict.failures} == {"orders"}
    assert "copied rows of table 'orders'" in verdict.explain()
    assert not judge(database(), GatePolicy()).passed


def test_scoring_follows_the_decisions_that_it_is_handed():
    decisions = decide(TRAIN, FitSpec.parse({"columns": {"income": "drop"}}))
    scores = score(TRAIN, HOLDOUT, FRESH.drop_columns("income"), decisions=decisions)
    assert "income" not in [column.name for column in scores.columns]
