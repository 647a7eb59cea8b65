"""What the gate says of a table."""

from pydantic import BaseModel, ConfigDict

MOST_EXPLAINED = 10


class Finding(BaseModel):
    """A failed check. `value` and `threshold` are None for a score that could not be computed."""

    model_config = ConfigDict(frozen=True)

    check: str
    column: str | None = None
    value: float | None = None
    threshold: float | None = None
    remedy: str

    def __str__(self) -> str:
        subject = self.check if self.column is None else f"{self.check} in {self.column!r}"
        if self.value is None or self.threshold is None:
            return f"{subject}: could not be computed. {self.remedy}"
        return f"{subject}: {self.value:.4g}, threshold {self.threshold:.4g}. {self.remedy}"


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    passed: bool
    checks: int
    """How many figures were judged."""
    failures: list[Finding]

    def explain(self) -> str:
        if self.passed:
            return f"The gate passed all {self.checks} checks."
        lines = [f"The gate refused: {len(self.failures)} of {self.checks} checks failed."]
        lines += [f"- {finding}" for finding in self.failures[:MOST_EXPLAINED]]
        if len(self.failures) > MOST_EXPLAINED:
            lines.append(f"- and {len(self.failures) - MOST_EXPLAINED} more.")
        return "\n".join(lines)
