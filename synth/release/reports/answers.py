"""What a privacy officer asks first, in plain words: who is protected, and what is not."""

from collections.abc import Iterator
from typing import NamedTuple

from synth.fitting.decisions import DatasetDecisions
from synth.gate import State, Verdict
from synth.gate.checklist import Line, Outcome, checklist
from synth.spec.columns import Protection

USUAL_MIN_ROWS = Protection().min_rows


class Exemption(NamedTuple):
    """A way in which the rows are less protected than usual. `names` follow the words."""

    words: str
    names: list[str]


class Answers(NamedTuple):
    checked: list[Line]
    unchecked: list[str]
    person: str
    is_weakened: bool
    """Whether a leak check was loosened or switched off."""


def answers(verdict: Verdict, decisions: DatasetDecisions, is_guaranteed: bool = False) -> Answers:
    lines = checklist(verdict)
    unchecked = [line.words for line in lines if line.outcome is Outcome.UNCHECKED]
    if any(one.names for one in exemptions(decisions)):
        unchecked.append("Whether what is declared public is really no secret")
    if not is_guaranteed:
        unchecked += ["A leak of just a few rows", "Linking to other data, or pooling releases"]
    unchecked.append("Harm to a whole group, and what the law allows")
    keys = {setting.key for setting in verdict.loosened}
    leaks = (check for check in verdict.results if check.kind == "leak")
    return Answers(
        [line for line in lines if line.outcome is not Outcome.UNCHECKED],
        unchecked,
        _person(decisions),
        any(check.key in keys or check.state is State.OFF for check in leaks),
    )


def exemptions(decisions: DatasetDecisions) -> Iterator[Exemption]:
    """What the spec lets out of real rows."""
    spec, graph = decisions.spec, decisions.graph
    if (least := spec.protection.min_rows) < USUAL_MIN_ROWS and not spec.protection.epsilon:
        state = "switched off" if least == 1 else "lowered"
        who = "one person has" if least == 1 else f"{least} people have"
        yield Exemption(
            f"Protection of rare values is {state}: `protection.min_rows` is {least} instead of "
            f"{USUAL_MIN_ROWS}, so a value that only {who} can come out.",
            [],
        )
    public = {
        "These public tables are copies of real rows:": [
            name for name in spec.public if name not in graph.shown
        ],
        "These public tables are copies of real rows, but for the columns that are made up:": [
            name for name in spec.public if name in graph.shown
        ],
        "These public columns hold real values, however rare:": [
            f"{table}.{name}" if spec.tables else name
            for table in (*decisions.private, *graph.small)
            for name in decisions.of_source(table).public
        ],
    }
    yield from (Exemption(words, names) for words, names in public.items() if names)


def what_stays(live_release_id: str | None) -> str:
    """After a refusal."""
    if live_release_id is None:
        return "Nothing was published, and no earlier release is live."
    return f"Nothing was published. The last release, {live_release_id}, stays live."


def not_kept(decisions: DatasetDecisions) -> list[str]:
    """What a SQL source declares and the rows may break. Why is left out: real rows may be why."""
    lines = (
        f"{table}: " * bool(decisions.spec.tables) + words.partition(", since ")[0]
        for table, declared in decisions.declared.items()
        for words in declared.not_kept
    )
    return list(dict.fromkeys(lines))


def notices(decisions: DatasetDecisions) -> list[str]:
    """The guesses and losses to review, with those of the columns' written forms."""
    return decisions.notices + [
        f"{table}: " * bool(decisions.spec.tables) + notice
        for table, own in decisions.tables.items()
        for notice in own.forms.notices
    ]


def _person(decisions: DatasetDecisions) -> str:
    root, history = decisions.graph.root, decisions.folding.history
    person = decisions.tables[root].person if decisions.tables else []
    if history and person in ([], [history.of]):
        return f"All rows of one {history.of} count as one person."
    if decisions.spec.tables and person in ([], decisions.spec.tables[root].key):
        return f"A row of {root}, with all that it owns, counts as one person."
    if decisions.spec.tables:
        return f"One person can have many rows of {root}, and counts once, with all that they own."
    if person:
        return "One person can have many rows, and counts once."
    return "Each row was taken for a different person."
