"""A remedy is offered only if following it changes the run."""

import math
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from synth.dataset.folding import ROWS
from synth.errors import SynthError
from synth.gate import Question, Verdict
from synth.gate.remedies import NO_BUDGET, Situation, offered
from synth.gate.terms import Terms
from synth.metrics.figures import Figure
from synth.release.ledger import Ledger
from synth.release.remaining import remaining
from synth.release.store import ReleaseFolder
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from synth.synthesizer.engine import Engine
from tests.shop import SCHEMA, shop

BAD = Figure(value=0.99)
PRIVATE = {"protection": {"epsilon": 1}}


def remedy(question, keys, table=None, next_epsilon=math.inf):
    spec = None if keys is None else DatabaseSpec.parse(keys)
    terms = Terms(GatePolicy(), spec, table, next_epsilon=next_epsilon)
    return terms.at_most(question, BAD, ["ward"]).remedy


@pytest.mark.parametrize(
    ("question", "keys", "said", "unsaid"),
    [
        (Question.SHAPE, {}, "Set `quality: best`", "epochs"),
        (Question.SHAPE, {"epochs": 2}, "Take out `epochs`", "max_minutes"),
        (Question.SHAPE, {"quality": "best"}, "members: 8", "quality"),
        (Question.SHAPE, {"model": "clbn"}, "default model", "quality"),
        (Question.SHAPE, PRIVATE, "Raise `epsilon` to 2", "default model"),
        (Question.SHAPE, None, "tool that made the rows", "`"),
        (Question.BROKEN_RELATION, {}, "`rules`", "`relations"),
        (Question.BROKEN_RELATION, {"relations": False}, "`relations: true`", "epsilon"),
        (Question.BROKEN_RELATION, PRIVATE | {"relations": False}, "`rules`", "`relations"),
        (Question.COPIED_ROWS, {"model": "clbn"}, "`protection.min_rows` to 10", "epochs"),
        (Question.COPIED_ROWS, PRIVATE, "Lower `epsilon`", "min_rows"),
        (Question.REPEATED_RECORDS, {}, "--person", "epsilon"),
        (Question.REPEATED_RECORDS, {"protection": {"person": "id"}}, "min_rows", "--person"),
        (Question.PERSONAL_VALUES, {}, "`public: true`", "epsilon"),
        (Question.PERSONAL_VALUES, PRIVATE, "`text`", "public"),
        (Question.PERSONAL_VALUES, {"protection": {"person": "ward"}}, "`drop`", "public"),
        (Question.UNPARSED, {}, "`public: true`", "quality"),
        (Question.EMPTIED, {"columns": {"ward": {"public": True}}}, "quality", "public"),
    ],
)
def test_a_remedy_suits_the_spec(question, keys, said, unsaid):
    words = remedy(question, keys)
    assert (said in words, unsaid in words) == (True, False), words


@pytest.mark.parametrize(
    ("keys", "table", "column"),
    [
        (SCHEMA, "customers", "customer_id"),
        (SCHEMA, "orders", "placed"),
        ({"history": {"of": "ward", "order": "day"}}, ROWS, "day"),
        ({"target": "ward"}, None, "ward"),
        ({"rules": [{"order": ["days", "sum"]}]}, None, "days"),
    ],
)
def test_no_other_role_is_offered_for_a_column_that_the_spec_relies_on(keys, table, column):
    def roles(name):
        situation = Situation(DatabaseSpec.parse(keys), table, [name])
        steps = (step for one in Question for step in offered(one.remedies, situation))
        return {step.column["role"] for step in steps if "role" in step.column}

    assert (roles(column), "drop" in roles("other")) == (set(), True)


def test_only_a_table_that_can_be_public_is_offered_as_public():
    offers = {name: remedy(Question.SECOND_PARENT, SCHEMA, name) for name in SCHEMA["tables"]}
    assert [name for name, words in offers.items() if "`public`" in words] == ["staff"]


def test_no_more_epsilon_is_offered_than_the_ledger_will_charge(tmp_path):
    spec = DatabaseSpec.parse({"protection": {"epsilon": 1, "lifetime_epsilon": 2}})
    ledger, offers = Ledger(ReleaseFolder(str(tmp_path), "visits")), []
    while not offers or NO_BUDGET not in offers[-1]:
        ledger.charge(spec.protection, "run")
        most = remaining(ledger.account(), spec.protection).next_epsilon
        offers.append(remedy(Question.SHAPE, spec.model_dump(), next_epsilon=most))
        if len(offers) == 1:
            other = Ledger(ReleaseFolder(str(tmp_path), "other"))
            other.charge(spec.protection, "run")
            other.charge(spec.protection.model_copy(update={"epsilon": most}), "followed")
    assert ["`epsilon` to 1.5" in words for words in offers] == [True, False, False]
    assert offers[-1] == NO_BUDGET
    with pytest.raises(SynthError, match="budget is spent"):
        ledger.charge(spec.protection, "run")


def test_warnings_that_share_a_remedy_are_one_line():
    terms = Terms(GatePolicy(), DatabaseSpec(model="ctgan"))
    asked = [(Question.TAILS, "a"), (Question.TAILS, "b"), (Question.SUM, "a")]
    asked += [(Question.UNPARSED, "id")]
    verdict = Verdict(results=[terms.at_most(question, BAD, [name]) for question, name in asked])
    _, first, second = verdict.explain().splitlines()
    assert first.startswith("- Warning: tails in 'a', 'b'; mean and sum in 'a'. Use the default")
    assert second.startswith("- Warning: unparsed values in 'id'.")


@cache
def visits():
    rng = np.random.default_rng(0)
    days, fee = rng.integers(1, 30, 300), rng.integers(1, 9, 300)
    ward = np.repeat([f"w{n}" for n in range(12)], [60] * 4 + [9] * 6 + [3] * 2)
    table = {"ward": rng.permutation(ward), "days": days, "fee": fee, "sum": days + fee}
    table["risk"] = np.where(days + rng.normal(0, 4, 300) > 15, "high", "low")
    return {ROWS: pa.table(table)}


def drawn(spec):
    source = shop(100) if spec.tables else visits()
    return Engine(spec).fit(source).sample(150, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "questions"),
    [
        ({}, [one for one in Question if one is not Question.INVALID_JSON]),
        ({"epochs": 900, "max_minutes": 60, "relations": False}, [Question.BROKEN_RELATION]),
        ({"quality": "best", "epochs": 1}, [Question.SHAPE]),
        ({"model": "clbn"}, [Question.SHAPE, Question.COPIED_ROWS]),
        ({"model": "tvae", "epochs": 4}, [Question.COPIED_ROWS]),
        (SCHEMA | {"min_people": 50, "epochs": 1}, [Question.SECOND_PARENT]),
    ],
)
def test_following_each_step_gives_other_rows(keys, questions):
    spec = DatabaseSpec.parse(keys)
    situation = Situation(spec, "staff" if spec.tables else None, ["ward"])
    steps = {s.words: s for one in questions for s in offered(one.remedies, situation)}
    followed = {words: situation.after(s) for words, s in steps.items() if s.keys or s.column}
    before = drawn(spec)
    assert followed
    assert drawn(spec) == before
    assert [words for words, changed in followed.items() if drawn(changed) == before] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "words", "keys"),
    [
        (Question.BROKEN_RELATION, "`rules`", {"rules": [{"order": ["days", "sum"]}]}),
        (Question.REPEATED_RECORDS, "--person", {"protection": {"person": "days"}}),
        (Question.UNPARSED, "`fake`", {"columns": {"ward": "email"}}),
    ],
)
def test_so_does_each_step_that_the_user_must_fill_in(question, words, keys):
    given = {"model": "independent", "relations": False, "columns": {"ward": "code"}}
    assert words in remedy(question, given)
    assert drawn(DatabaseSpec.parse(given | keys)) != drawn(DatabaseSpec.parse(given))
