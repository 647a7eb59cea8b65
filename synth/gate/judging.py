"""Scores and a policy make a verdict."""

import math
from collections.abc import Iterable, Sequence

from synth.gate import checks
from synth.gate.check import Check
from synth.gate.questions import Question, Topic
from synth.gate.terms import Terms
from synth.gate.verdict import Verdict
from synth.metrics.figures import Figure
from synth.metrics.scores import Scorecard
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy


def judge(
    scorecard: Scorecard,
    policy: GatePolicy,
    *,
    made_by: FitSpec | None = None,
    live: Scorecard | None = None,
    audit: Figure | None = None,
    next_epsilon: float = math.inf,
) -> Verdict:
    """`made_by` is the spec behind the rows, if there is one. `live` holds the live release's
    scores, and is left out if the source has drifted since. `audit` is the strong test's AUC.
    `next_epsilon` is the most that one more fit may spend, which only the remedies heed."""
    terms = Terms(policy, made_by, next_epsilon=next_epsilon)
    results = [
        *checks.leaks(scorecard, terms),
        terms.at_most(Question.AUDIT, audit),
        *checks.efficacy(scorecard, terms),
        *checks.faults(scorecard, live, terms),
    ]
    if scorecard.is_learned or "min_rows" in policy.model_fields_set:
        results.append(checks.source_rows(scorecard.rows.train + scorecard.rows.holdout, terms))
    return _verdict(results, terms)


def judge_sample(scores: Sequence[Scorecard], policy: GatePolicy, made_by: FitSpec) -> Verdict:
    """The leak checks alone, for more rows from a model whose release has passed.

    The first scores must be complete. Later ones are of fewer rows, and add what checks they can.
    Under epsilon there are none: the guarantee covers the rows, and would not cover a refusal.
    """
    terms = Terms(policy, made_by)
    if made_by.protection.epsilon:
        return _verdict((terms.at_most(one, None) for one in Question if one.topic.is_leak), terms)
    if not scores:
        return _verdict([terms.missing(Question.MISSING_SCORE)], terms)
    more = (
        c for fewer in scores[1:] for c in checks.leaks(fewer, terms) if c.question.topic.is_leak
    )
    return _verdict([*checks.leaks(scores[0], terms), *more], terms)


def _verdict(results: Iterable[Check], terms: Terms) -> Verdict:
    """What is missing comes first, since it can explain the rest, and then the leaks."""

    def place(check: Check) -> tuple[bool, bool]:
        topic = check.question.topic
        return topic is not Topic.EVIDENCE, not topic.is_leak

    return Verdict(results=sorted(results, key=place), loosened=terms.loosened())
