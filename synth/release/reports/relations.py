"""Which relations the rows keep: those that their model claims, less what a check contradicts."""

from collections.abc import Iterable

from synth.constraints.exclusions import IN_MANY_PAIRS, SELDOM_WITH
from synth.gate import Check, State, Verdict


def kept_relations(claimed: Iterable[str], verdict: Verdict) -> list[str]:
    """The gate seeks relations afresh, so it can find more in two columns than the model kept."""
    broken = [
        check
        for check in verdict.results
        if check.about and check.state is not State.PASSED and check.tolerance_needed > 0
    ]
    return [line for line in claimed if not any(_is_about(check, line) for check in broken)]


def _is_about(check: Check, line: str) -> bool:
    table = f"{check.table}: " if check.table else ""
    if line.startswith(table + check.about):
        return True
    return line.startswith(table) and SELDOM_WITH in check.about and IN_MANY_PAIRS in line
