"""What a privacy officer asks first, in plain words: what was checked, and what was not."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from synth.fitting.decisions import DatasetDecisions
from synth.gate import Check, State, Topic, Verdict

TOPICS = {
    Topic.COPIES: "Copies of a real record, whole or in part",
    Topic.VALUES: "Real names, ids and one-off values",
    Topic.MEMBERSHIP: "Telling who was in the data, by quick tests",
    Topic.AUDIT: "Telling who was in the data, by the strong test",
    Topic.INFERENCE: "Guessing a sensitive value",
    Topic.EVIDENCE: "Too little real data to protect, or to test against",
    Topic.ACCURACY: "Wrong totals, shapes and links",
}


class Outcome(StrEnum):
    """Of a topic's checks together. Only the first gets a tick."""

    PASSED = auto()
    LOOSENED = auto()
    WARNED = auto()
    FAILED = auto()


class Line(NamedTuple):
    words: str
    outcome: Outcome


class Answers(NamedTuple):
    checked: list[Line]
    unchecked: list[str]
    person: str


def answers(verdict: Verdict, decisions: DatasetDecisions, is_guaranteed: bool = False) -> Answers:
    checked, unchecked = [], []
    for topic, words in TOPICS.items():
        own = [check for check in verdict.results if check.question.topic is topic]
        if any(check.is_judged for check in own):
            checked.append(Line(words, _outcome(own)))
        else:
            is_off = any(check.state is State.OFF for check in own)
            unchecked.append(words + ": switched off in the spec" * is_off)
    if not is_guaranteed:
        unchecked += ["A leak of just a few rows", "Linking to other data, or across releases"]
    unchecked.append("Harm to a whole group, and what the law allows")
    return Answers(checked, unchecked, _person(decisions))


def _outcome(checks: Sequence[Check]) -> Outcome:
    if failed := [check for check in checks if check.has_failed]:
        return Outcome.FAILED if any(check.refuses for check in failed) else Outcome.WARNED
    if any(check.state in (State.LOOSENED, State.OFF) for check in checks):
        return Outcome.LOOSENED
    return Outcome.PASSED


def _person(decisions: DatasetDecisions) -> str:
    root, history = decisions.graph.root, decisions.folding.history
    if history:
        return f"All rows of one {history.of} count as one person."
    if decisions.spec.tables:
        return f"A row of {root}, with all that it owns, counts as one person."
    if decisions.tables[root].person:
        return "One person can have many rows, and counts once."
    return "Each row was taken for a different person."
