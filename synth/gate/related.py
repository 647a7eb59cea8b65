"""The checks that only related tables have."""

from collections.abc import Iterator
from dataclasses import replace

from synth.gate.check import Check
from synth.gate.questions import Question
from synth.gate.terms import Terms
from synth.metrics.figures import Kind, LinkScore
from synth.metrics.scores import Scorecard

# The usual tolerances across rows, which are not those within one.
SHAPE_ERROR = 0.1
DEPENDENCE_LOSS = 0.5
_LINKS: dict[Kind, tuple[Question, float | None, str]] = {
    "broken keys": (Question.BROKEN_KEYS, None, "It must hold that {}."),
    "backward steps": (Question.BACKWARD_STEPS, None, ""),
    "broken link": (Question.BROKEN_LINK, None, "In the source, {}. "),
    "shape": (Question.LINK_SHAPE, SHAPE_ERROR, ""),
    "second parent": (Question.SECOND_PARENT, SHAPE_ERROR, ""),
    "lost dependence": (Question.LINK_DEPENDENCE, DEPENDENCE_LOSS, ""),
}
"""Each kind's question, its usual tolerance, and what its remedy says first."""
ACROSS_ROWS = {Question.FAMILY_DETECTION, *(question for question, *_ in _LINKS.values())}


def family_leaks(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    if not scores.has_families:
        return
    if not (privacy := scores.privacy) or not scores.fidelity:
        remedy = f"The cause: {'; '.join(scores.unscored.values())}."
        yield terms.missing(Question.MISSING_SCORE, check="unscored families", remedy=remedy)
        return
    yield terms.at_most(Question.COPIED_FAMILIES, privacy.unique_copies)
    yield terms.at_most(Question.NEAR_FAMILIES, privacy.near_copies)
    yield terms.at_most(Question.FAMILY_BY_DISTANCE, privacy.membership_distance.auc)
    yield terms.at_most(Question.FAMILY_BY_DENSITY, privacy.membership_density.auc)


def family_faults(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    if scores.has_families and (fidelity := scores.fidelity):
        yield terms.at_most(Question.FAMILY_DETECTION, fidelity.detection)
    for link in scores.links:
        yield _of_link(link, replace(terms, table=link.table))


def _of_link(link: LinkScore, terms: Terms) -> Check:
    question, usual, first = _LINKS[link.kind]
    remedy = first.format(link.words) + question.remedy
    return terms.at_most(question, link.figure, link.columns, usual, check=link.name, remedy=remedy)
