"""What was checked and what was not, for people. Every tick that is shown comes from here."""

from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from synth.gate.check import Check, State
from synth.gate.questions import Topic
from synth.gate.verdict import Verdict, first_few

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
    if all(_cannot_fail(check) for check in own):
        yield Line(Outcome.UNCHECKED, title, own)
        return
    if judged:
        # A card may repeat an earlier release's checks, under today's limits.
        keys = {setting.key for setting in verdict.loosened}
        is_loose = any(c.state in (State.LOOSENED, State.OFF) or c.key in keys for c in own)
        outcome, note = _outcome(judged, is_loose)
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


def _cannot_fail(check: Check) -> bool:
    """Such as the shape of a column that is made up: chance explains any figure."""
    return check.state is State.PASSED and bool(check.figure and check.figure.chance == 1)


def _outcome(judged: Sequence[Check], is_loose: bool) -> tuple[Outcome, str]:
    failed = [check for check in judged if check.has_failed]
    if refusing := [check for check in failed if check.refuses]:
        return Outcome.FAILED, f"failed ({_names(refusing)})"
    if failed:
        return Outcome.WARNED, f"with warnings ({_names(failed)})"
    return (Outcome.LOOSENED, "with a loosened limit") if is_loose else (Outcome.PASSED, "")


def _names(checks: Sequence[Check]) -> str:
    return first_few(list(dict.fromkeys(check.check for check in checks)))


def _subjects(checks: Sequence[Check]) -> str:
    tables = list(dict.fromkeys(check.table for check in checks if check.table))
    return _names(checks).capitalize() + f", in {first_few(tables)}" * bool(tables)
