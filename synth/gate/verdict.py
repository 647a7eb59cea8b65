"""What the gate says of a release."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, computed_field, model_validator

from synth.gate.check import Check, Direction, State
from synth.gate.questions import Question
from synth.metrics.figures import Figure
from synth.spec.gate import Key, Setting

MAX_EXPLAINED = 5
_KINDS = {"leak": "a leak", "evidence": "too little data or a missing score", "quality": "quality"}


class Group(NamedTuple):
    """Failed checks that share a remedy."""

    remedy: str
    checks: list[Check]

    @property
    def subjects(self) -> str:
        """Each kind of check once, with what it failed for."""
        places: dict[str, dict[str, None]] = {}
        for check in self.checks:
            place = " + ".join(map(repr, check.columns))
            table = f"table {check.table!r}" if check.table else ""
            places.setdefault(check.check, {})[" of ".join(filter(None, [place, table]))] = None
        named = {name: first_few(list(filter(None, own))) for name, own in places.items()}
        return "; ".join(f"{name} in {own}" if own else name for name, own in named.items())

    @property
    def findings(self) -> list[str]:
        """Those that are the same for any column."""
        general = (check.finding for check in self.checks if not check.about)
        return list(dict.fromkeys(filter(None, general)))


def grouped(checks: Iterable[Check]) -> list[Group]:
    groups: dict[str, Group] = {}
    for check in checks:
        groups.setdefault(check.remedy, Group(check.remedy, [])).checks.append(check)
    return list(groups.values())


def first_few(names: Sequence[str]) -> str:
    more = len(names) - MAX_EXPLAINED
    return ", ".join(names[:MAX_EXPLAINED]) + f" and {more} more" * (more > 0)


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    results: list[Check] = Field(default=[], repr=False)
    """Every check, in whatever state."""
    loosened: list[Setting] = []
    """The limits that the spec made looser than usual, or switched off."""
    unlisted: int = 0
    """How many more checks passed, of which only the number is known."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.failures

    @computed_field  # type: ignore[prop-decorator]
    @property
    def checks(self) -> int:
        """How many figures were judged."""
        return self.unlisted + sum(check.is_judged for check in self.results)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def failures(self) -> list[Check]:
        return [check for check in self.results if check.has_failed and check.refuses]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[Check]:
        """Faults that do not stop a release, but that its users should know of."""
        return [check for check in self.results if check.has_failed and not check.refuses]

    @property
    def cause(self) -> str:
        """Whether a refusal is about a leak or about quality."""
        failed = {check.kind for check in self.failures}
        kinds = " and about ".join(words for kind, words in _KINDS.items() if kind in failed)
        has_looked = any(check.kind == "leak" and check.is_judged for check in self.results)
        is_safe = failed == {"quality"} and has_looked
        return f"This is about {kinds}{': no leak check failed' * is_safe}." * bool(failed)

    @property
    def accepting(self) -> dict[Key, float]:
        """The limits under which these very rows pass. There are none for a leak."""
        keys = {check.key: None for check in self.failures if check.key}
        if not all(one.kind == "quality" and one.key and one.figure for one in self.failures):
            return {}
        # A key that is set binds all its checks, also those that now pass or only warn.
        needed = {k: max(c.tolerance_needed for c in self.results if c.key is k) for k in keys}
        return {key: math.ceil(round(100 * own, 10)) / 100 for key, own in needed.items()}

    @property
    def acceptance(self) -> str:
        limits = ", ".join(f"{key}: {own:g}" for key, own in self.accepting.items())
        return f"To accept the rows as they are, set `gate: {{{limits}}}`." * bool(limits)

    def explain(self) -> str:
        failures, warnings = self.failures, self.warnings
        if failures:
            heading = f"The gate refused: {len(failures)} of {self.checks} checks failed."
        elif warnings:
            heading = f"The gate passed, with warnings from {len(warnings)} of its checks."
        else:
            heading = f"The gate passed all {self.checks} checks."
        lines = [heading, *(line for group in grouped(failures) for line in _listed(group))]
        lines += [f"- {self.cause} {self.acceptance}".strip()] * bool(failures)
        lines += [
            " ".join([f"- Warning: {group.subjects}.", *group.findings, group.remedy]).strip()
            for group in grouped(warnings)
        ]
        if self.loosened:
            lines.append(f"- Loosened in the spec: {'; '.join(map(str, self.loosened))}.")
        return "\n".join(lines)

    @model_validator(mode="before")
    @classmethod
    def _from_failures_alone(cls, data: Any) -> Any:
        """Earlier releases stored what failed or warned, and only counted the other checks."""
        if not isinstance(data, dict) or "results" in data or "failures" not in data:
            return data
        results = [_stored(one, refuses=True) for one in data["failures"]]
        results += [_stored(one, refuses=False) for one in data.get("warnings", [])]
        return {"results": results, "unlisted": max(0, data["checks"] - len(results))}


def _stored(failure: Mapping[str, Any], refuses: bool) -> Check:
    name, column, value = failure["check"], failure.get("column"), failure.get("value")
    limit, questions = failure.get("threshold"), {one.value: one for one in Question}
    is_short = value is not None and limit is not None and value < limit
    return Check(
        question=questions.get(name, Question.UNKNOWN),
        check=name,
        columns=failure.get("columns") or ([] if column is None else [column]),
        table=failure.get("table"),
        figure=None if value is None else Figure(value=value),
        limit=limit,
        direction=Direction.AT_LEAST if is_short else Direction.AT_MOST,
        state=State.FAILED,
        refuses=refuses,
        remedy=failure["remedy"],
    )


def _listed(group: Group) -> list[str]:
    lines = []
    for name in dict.fromkeys(check.check for check in group.checks):
        own = [check for check in group.checks if check.check == name]
        shown, more = own[:MAX_EXPLAINED], len(own) - MAX_EXPLAINED
        lines += [f"- {check} {check.finding * bool(check.about)}".strip() for check in shown]
        lines += [f"- {name}: {more} more."] * (more > 0)
    advice = " ".join([*group.findings, group.remedy]).strip()
    return lines + [f"  {advice}"] * bool(advice)
