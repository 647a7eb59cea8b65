"""What a privacy officer asks first, in plain words: what was checked, and what was not."""

from typing import NamedTuple

from synth.gate import Finding, Verdict
from synth.transform.decisions import Decisions


class _Topic(NamedTuple):
    words: str
    checks: set[str]


_TOPICS = [
    _Topic(
        "Copies of a real record, whole or in part",
        {"copied rows", "near copies", "copied columns", "repeated records"}
        | {"copied families", "nearly copied families", "unscored families"},
    ),
    _Topic("Real names, ids and one-off values", {"replayed values", "real values"}),
    _Topic(
        "Telling who was in the data, by quick tests",
        {"membership by distance", "membership by density ratio", "singling out"}
        | {"family membership by distance", "family membership by density"},
    ),
    _Topic("Telling who was in the data, by the strong test", {"membership audit"}),
    _Topic("Guessing a sensitive value", {"attribute inference"}),
]
_OF_PRIVACY = {name for topic in _TOPICS for name in topic.checks}
_ACCURACY = "Wrong totals, shapes and links"


class Line(NamedTuple):
    words: str
    outcome: str
    """passed, warned or failed."""


class Answers(NamedTuple):
    checked: list[Line]
    unchecked: list[str]
    person: str


def answers(verdict: Verdict, decisions: Decisions, is_guaranteed: bool = False) -> Answers:
    made = set(verdict.checked)
    topics = [*_TOPICS, _Topic(_ACCURACY, made - _OF_PRIVACY)]
    checked = [Line(t.words, _outcome(verdict, t.checks)) for t in topics if t.checks & made]
    unchecked = [topic.words for topic in topics if not topic.checks & made]
    if verdict.switched_off:
        unchecked.append(f"Switched off in the spec: {', '.join(verdict.switched_off)}")
    if not is_guaranteed:
        unchecked += ["A leak of just a few rows", "Linking to other data, or across releases"]
    unchecked.append("Harm to a whole group, and what the law allows")
    return Answers(checked, unchecked, _person(decisions))


def _outcome(verdict: Verdict, checks: set[str]) -> str:
    def is_among(findings: list[Finding]) -> bool:
        return any(finding.check in checks for finding in findings)

    if is_among(verdict.failures):
        return "failed"
    return "warned" if is_among(verdict.warnings) else "passed"


def _person(decisions: Decisions) -> str:
    if decisions.person:
        return "One person can have many rows, and counts once."
    return "Each row was taken for a different person."
