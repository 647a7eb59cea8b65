"""What the gate says of a release."""

from pydantic import BaseModel, ConfigDict

MOST_EXPLAINED = 10


class Finding(BaseModel):
    """A failed check. `value` and `threshold` are None for a score that could not be computed."""

    model_config = ConfigDict(frozen=True)

    check: str
    column: str | None = None
    """The column, if the check is of exactly one."""
    columns: list[str] = []
    """Every column that the check names."""
    table: str | None = None
    """The table, in a database."""
    value: float | None = None
    threshold: float | None = None
    remedy: str

    @property
    def subject(self) -> str:
        columns = self.columns or ([] if self.column is None else [self.column])
        names = ", ".join(map(repr, columns))
        subject = f"{self.check} in {names}" if names else self.check
        return subject if self.table is None else f"{subject} of table {self.table!r}"

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.subject}: could not be computed. {self.remedy}"
        limit = "" if self.threshold is None else f", threshold {self.threshold:.4g}"
        return f"{self.subject}: {self.value:.4g}{limit}. {self.remedy}"


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    passed: bool
    checks: int
    """How many figures were judged."""
    failures: list[Finding]
    warnings: list[Finding] = []
    """Faults that do not stop a release, but that its users should know of."""
    checked: list[str] = []
    """The name of each kind of check that was made."""
    switched_off: list[str] = []
    """The name of each kind that the policy switches off, though it is on by default."""

    def explain(self) -> str:
        if not self.passed:
            heading = f"The gate refused: {len(self.failures)} of {self.checks} checks failed."
        elif self.warnings:
            heading = f"The gate passed, with warnings from {len(self.warnings)} of its checks."
        else:
            heading = f"The gate passed all {self.checks} checks."
        return "\n".join(
            [heading, *_listed(self.failures, ""), *_listed(self.warnings, "Warning: ")]
        )


def _listed(findings: list[Finding], label: str) -> list[str]:
    lines = [f"- {label}{finding}" for finding in findings[:MOST_EXPLAINED]]
    if len(findings) > MOST_EXPLAINED:
        lines.append(f"- {label}and {len(findings) - MOST_EXPLAINED} more.")
    return lines
