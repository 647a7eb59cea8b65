"""Scores and a policy make a verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from synth.gate import checks
from synth.gate.check import Check
from synth.gate.questions import Question, Topic
from synth.gate.regression import regressions
from synth.gate.related import family_faults, family_leaks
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
) -> Verdict:
    """`made_by` is the spec behind the rows, if there is one. `live` holds the live release's
    scores, and is left out if the source has drifted since. `audit` is the strong test's AUC."""
    terms = Terms(policy, made_by)
    results = [
        *_leaks(scorecard, terms),
        terms.at_most(Question.AUDIT, audit),
        *_efficacy(scorecard, terms),
        *_faults(scorecard, live, terms),
        checks.source_rows(scorecard.rows.train + scorecard.rows.holdout, terms),
    ]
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
    more = (c for fewer in scores[1:] for c in _leaks(fewer, terms) if c.question.topic.is_leak)
    return _verdict([*_leaks(scores[0], terms), *more], terms)


def _verdict(results: Iterable[Check], terms: Terms) -> Verdict:
    """What is missing comes first, since it can explain the rest, and then the leaks."""

    def place(check: Check) -> tuple[bool, bool]:
        topic = check.question.topic
        return topic is not Topic.EVIDENCE, not topic.is_leak

    return Verdict(results=sorted(results, key=place), loosened=terms.loosened())


def _leaks(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    """With the checks that their scores are there."""
    for table, card in scores.by_table.items():
        own = replace(terms, table=table)
        yield from checks.evidence(card, own)
        yield from checks.leaks(card, own)
    yield from family_leaks(scores, terms)


def _faults(scores: Scorecard, live: Scorecard | None, terms: Terms) -> Iterator[Check]:
    before = {} if live is None else live.by_table
    for table, card in scores.by_table.items():
        own = replace(terms, table=table, is_noisy=card.is_noisy)
        yield from checks.faults(card, own)
        yield from regressions(card, before.get(table), own)
    yield from family_faults(scores, terms)


def _efficacy(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    cards, loss = scores.by_table.values(), terms.policy.max_efficacy_loss
    means = [card.efficacy.mean for card in cards if card.efficacy]
    for mean in means:
        limit = None if loss is None else (mean.real or 0.0) - loss
        yield terms.at_least(Question.EFFICACY, mean, limit)
    if means:
        return
    if loss is None or any(card.unscored for card in cards):
        yield terms.at_least(Question.EFFICACY, None, None)
    else:
        remedy = "Name a target, or leave max_efficacy_loss out."
        yield terms.missing(Question.EFFICACY, remedy=remedy)
