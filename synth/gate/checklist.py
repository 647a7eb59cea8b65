"""What was checked and what was not, for people. Every tick that is shown comes from here."""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from synth.gate.check import Check, State
from synth.gate.questions import Topic
from synth.gate.verdict import Verdict, first_few
from synth.spec.gate import Key

TOPICS = {
    Topic.COPIES: "Copies of a real record, whole or in part",
    Topic.VALUES: "Real names, ids and one-off values",
    Topic.MEMBERSHIP: "Telling who was in the data, by quick tests",
    Topic.AUDIT: "Telling who was in the data, by the strong test",
    Topic.INFERENCE: "Guessing a sensitive value",
    Topic.EVIDENCE: "Too little real data to protect, or to test against",
    Topic.ACCURACY: "Wrong totals, shapes and links",
    Topic.KEYS: "Keys that repeat, or point at no row",
    Topic.EFFICACY: "Worse predictions of a target column",
    Topic.DETECTION: "Telling these rows from real ones",
    Topic.REGRESSION: "Being worse than the live release",
}


class Outcome(StrEnum):
    """Of a line's checks together. Only the first gets a tick."""

    PASSED = auto()
    LOOSENED = auto()
    WARNED = auto()
    FAILED = auto()
    UNCHECKED = auto()


_MARKS = {Outcome.PASSED: "✓", Outcome.FAILED: "✗", Outcome.UNCHECKED: "\N{EN DASH}"}


class Line(NamedTuple):
    outcome: Outcome
    words: str
    checks: Sequence[Check]

    @property
    def mark(self) -> str:
        return _MARKS.get(self.outcome, "!")

    def __str__(self) -> str:
        return f"{self.mark} {self.words}"


def checklist(verdict: Verdict) -> list[Line]:
    """Each check stands in one line, and the unchecked lines come last."""
    lines = [line for topic in TOPICS for line in _lines(topic, verdict)]
    return sorted(lines, key=lambda line: line.outcome is Outcome.UNCHECKED)


def _lines(topic: Topic, verdict: Verdict) -> Iterator[Line]:
    own = [check for check in verdict.results if check.question.topic is topic]
    judged, title = [check for check in own if check.is_judged], TOPICS[topic]
    if all(check.cannot_fail for check in judged or own):
        yield Line(Outcome.UNCHECKED, title, own)
        return
    if judged:
        # A card may repeat an earlier release's checks, under today's limits.
        outcome, note = _outcome(judged, _loosening(own, {s.key for s in verdict.loosened}))
        if not note and len(judged) < len(own):
            note = f"the {len(judged)} of {len(own)} checks that ran"
        yield Line(outcome, title + f": {note}" * bool(note), judged)
    for state, words in {State.OFF: "switched off in the spec", State.NOT_RUN: "not run"}.items():
        left = [check for check in own if check.state is state]
        if left and judged:
            yield Line(Outcome.UNCHECKED, f"{_subjects(left)}: {words}", left)
        elif left and state is State.OFF:
            yield Line(Outcome.UNCHECKED, f"{title}: {words}", own)
            return
        elif left:
            is_measured = all(check.figure for check in own)
            yield Line(Outcome.UNCHECKED, title + ": measured, with no limit" * is_measured, own)


def _loosening(checks: Sequence[Check], keys: Collection[Key | None]) -> str:
    if any(check.state is State.OFF for check in checks):
        return "with some checks switched off"
    is_loose = any(check.state is State.LOOSENED or check.key in keys for check in checks)
    return "with a loosened limit" * is_loose


def _outcome(judged: Sequence[Check], loosening: str) -> tuple[Outcome, str]:
    failed = [check for check in judged if check.has_failed]
    if refusing := [check for check in failed if check.refuses]:
        return Outcome.FAILED, f"failed ({_names(refusing)})"
    if failed:
        return Outcome.WARNED, f"with warnings ({_names(failed)})"
    return Outcome.LOOSENED if loosening else Outcome.PASSED, loosening


def _names(checks: Sequence[Check]) -> str:
    return first_few(list(dict.fromkeys(check.check for check in checks)))


def _subjects(checks: Sequence[Check]) -> str:
    tables = list(dict.fromkeys(check.table for check in checks if check.table))
    return _names(checks).capitalize() + f", in {first_few(tables)}" * bool(tables)
