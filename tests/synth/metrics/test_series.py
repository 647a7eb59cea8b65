"""A leak in the few rows that a release adds is found, although the whole release hides it."""

import numpy as np
import pyarrow as pa
import pytest

from synth.dataset.folding import PEOPLE, ROWS
from synth.fitting.deciding import decide_dataset
from synth.gate import Question, judge
from synth.gate.checks import OF_ADDED_ROWS
from synth.metrics.figures import Rows
from synth.metrics.scorecard import score_dataset
from synth.metrics.scores import Scorecard
from synth.metrics.series import with_difference, with_pooled
from synth.release.series.holdout import HoldoutKey
from synth.spec.database import DatabaseSpec
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy
from tests.shop import statements


def people(count, seed):
    """Fresh real rows, as a perfect model would draw them."""
    rng = np.random.default_rng(seed)
    columns = {name: rng.normal(size=count).round(4) for name in "abcdef"}
    return pa.table(
        columns | {"email": [f"{rng.bytes(6).hex()}@example.org" for _ in range(count)]}
    )


JOINED, JOINED_HELD = people(48, 0), people(5, 1)
TRAIN = pa.concat_tables([people(3000, 2), JOINED])
HOLDOUT = pa.concat_tables([people(750, 3), JOINED_HELD])
CARRIED = people(3750, 4)
REAL = {ROWS: TRAIN}, {ROWS: HOLDOUT}


@pytest.fixture(scope="module")
def sound():
    """The scores of a whole release with nothing wrong, and its decisions."""
    decisions = decide_dataset({ROWS: TRAIN}, FitSpec())
    return score_dataset(*REAL, {ROWS: CARRIED}, decisions), decisions


def failed(sound, added, carried=CARRIED):
    (scores, decisions), newcomers = sound, ({ROWS: JOINED}, {ROWS: JOINED_HELD})
    scores = with_difference(scores, REAL, newcomers, {ROWS: added}, {ROWS: carried}, decisions, 0)
    return {check.question for check in judge(scores, GatePolicy()).failures}


def with_emails(table, emails):
    return table.set_column(6, "email", [[*emails, *table["email"].to_pylist()[len(emails) :]]])


def blurred(table, by):
    rng, fresh = np.random.default_rng(9), people(len(table), 9)
    columns = {name: table[name].to_numpy() + rng.normal(0, by, len(table)) for name in "abcdef"}
    return pa.table(columns | {"email": fresh["email"]})


@pytest.mark.parametrize("count", [0, 1, 10, 60])
def test_sound_additions_pass(sound, count):
    assert failed(sound, people(60, 5)[:count]) == set()


def test_additions_that_follow_the_newcomers_fail_where_the_whole_release_passes(sound):
    added = blurred(JOINED, 0.15)
    whole = score_dataset(*REAL, {ROWS: pa.concat_tables([CARRIED, added])}, sound[1])
    assert judge(whole, GatePolicy()).passed
    assert {Question.NEWCOMERS, Question.ADDED_NEAR_COPIES} <= failed(sound, added) <= OF_ADDED_ROWS


def test_a_few_copies_among_the_additions_fail(sound):
    added = pa.concat_tables([blurred(TRAIN[:5], 0), people(55, 5)])
    assert Question.ADDED_COPIES in failed(sound, added)


def test_a_real_value_counts_only_if_it_is_new(sound):
    real = JOINED["email"][:1].to_pylist()
    added = with_emails(people(60, 5), real)
    assert failed(sound, added) == {Question.REPLAYED_VALUES}
    assert failed(sound, added, with_emails(CARRIED, real)) == set()


def test_the_pooled_attack_sees_what_an_earlier_release_leaked(sound):
    scores, decisions = sound
    pooled = pa.concat_tables([CARRIED, blurred(TRAIN, 0.05)])
    found = with_pooled(scores, REAL, {ROWS: pooled}, decisions, 0)
    assert found.pooled.membership_distance.auc.value > 0.9
    assert judge(found, GatePolicy()).passed


def test_new_steps_of_a_history_are_attacked_and_their_people_are_not_new():
    real, made = {ROWS: statements(200)}, statements(200, seed=1)
    spec = DatabaseSpec.parse({"history": {"of": "account", "order": "day"}})
    decisions, key = decide_dataset(real, spec), HoldoutKey(secret="0" * 64)
    sides = key.split(real, decisions, 0.2)[1:]
    nobody = key.split(real, decisions, 0.2, among=np.empty(0, np.uint64))[1:]
    is_last = np.append(np.diff(made["account"].to_numpy()) != 0, True)
    steps, before = ({ROWS: made.filter(rows)} for rows in (is_last, ~is_last))
    card = Scorecard(rows=Rows(train=160, holdout=40, synthetic=200))
    scores = card.model_copy(update={"tables": dict.fromkeys(decisions.tables, card)})
    found = with_difference(scores, sides, nobody, steps, before, decisions, 0).tables
    assert (found[PEOPLE].difference, found[ROWS].difference.newcomers) == (None, None)
    assert found[ROWS].difference.membership.excess <= 0
