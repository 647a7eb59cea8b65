"""What the gate says of a release."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, computed_field, model_validator

from synth.gate.check import Check, Direction, State
from synth.gate.questions import Question
from synth.metrics.figures import Figure
from synth.spec.gate import Setting

MAX_EXPLAINED = 10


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

    def explain(self) -> str:
        failures, warnings = self.failures, self.warnings
        if failures:
            heading = f"The gate refused: {len(failures)} of {self.checks} checks failed."
        elif warnings:
            heading = f"The gate passed, with warnings from {len(warnings)} of its checks."
        else:
            heading = f"The gate passed all {self.checks} checks."
        lines = [heading, *_listed(failures, ""), *_listed(warnings, "Warning: ")]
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


def _listed(checks: list[Check], label: str) -> list[str]:
    lines = [f"- {label}{check}" for check in checks[:MAX_EXPLAINED]]
    if len(checks) > MAX_EXPLAINED:
        lines.append(f"- {label}and {len(checks) - MAX_EXPLAINED} more.")
    return lines
