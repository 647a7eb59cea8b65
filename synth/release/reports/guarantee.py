"""A private release's guarantee, and what it cost, in words and in figures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from synth.fitting.decisions import DatasetDecisions
from synth.privacy.mechanisms import rho_of
from synth.privacy.spending import Charge, Claim
from synth.release.ledger_file import Unit
from synth.release.remaining import Remaining
from synth.release.reports.pages import percent

CHARGES_HEADER = "Spent on", "Queries", "Share of rho"
MAX_WRITTEN_FACTOR = 1e6


class Share(NamedTuple):
    """One part of the bar that draws a budget."""

    kind: str
    words: str
    size: float


class Spending(NamedTuple):
    protection: str
    guarantee: str
    spent: str
    left: str
    bar: list[Share]
    rows: list[list[str]]
    header: Sequence[str] = CHARGES_HEADER


def spending(
    claim: Claim, decisions: DatasetDecisions, charges: Sequence[Charge], left: Remaining | None
) -> Spending:
    """The ledger makes a claim only if all its fits have this one's unit."""
    budget, total = claim.budget, claim.total
    unit = Unit.of(decisions.tables[decisions.graph.root].protection)
    whose = "that person" if unit.person else "any one row of theirs"
    whose = whose if unit.rows in (None, 1) else f"any {unit.rows} rows of theirs"
    caveat = "" if unit.person else " Someone with more rows is protected less."
    return Spending(
        "A person is protected from what their own data could give away: whatever else someone "
        f"knows, any conclusion from these rows is at most {_factor(budget.epsilon)} times as "
        f"likely as it would be without {whose}, but for a tiny chance.{caveat}",
        f"Differentially private at epsilon {budget.epsilon:g} and delta {budget.delta:g}, "
        f"for {unit}, added or removed.",
        f"This release's fit spent epsilon {budget.epsilon:g} (rho {budget.rho:.4g}). The private "
        f"fits under this name ({total.fits} so far, published or not) come to epsilon "
        f"{rounded_up(total.epsilon)} at delta {total.delta:g}, for {unit}. That covers nothing "
        "made without epsilon, or under another name.",
        _left(left, budget.epsilon),
        _bar(claim, left),
        charge_rows(charges),
    )


def _factor(epsilon: float) -> str:
    """Rounded up."""
    factor = math.exp(epsilon)
    if factor > MAX_WRITTEN_FACTOR:
        return f"10 to the power of {math.ceil(math.log10(factor))}"
    return f"{math.ceil(10 * factor) / 10:g}" if factor < 100 else f"{math.ceil(factor):,}"


def _left(left: Remaining | None, epsilon: float) -> str:
    if left is None:
        return "No lifetime budget is set, so nothing stops that total from growing."
    more = {0: "no more fits", 1: "1 more fit"}.get(left.fits, f"{left.fits:,} more fits")
    return (
        f"The lifetime budget is epsilon {left.lifetime.epsilon:g}. What is left of it covers "
        f"{more} at epsilon {epsilon:g}."
    )


def _bar(claim: Claim, left: Remaining | None) -> list[Share]:
    """In rho, since epsilons do not add up."""
    own, total, whole = claim.budget.rho, claim.total.rho, claim.total.rho
    if left and claim.total.threshold_delta < left.lifetime.delta:
        most = rho_of(left.lifetime.epsilon, claim.total.threshold_delta, left.lifetime.delta)
        whole = max(most, total)
    parts = [("others", "Other fits", total - own), ("own", "This release", own)]
    parts += [("left", "Left", whole - total)] * bool(left)
    return [Share(kind, words, max(rho, 0.0) / whole) for kind, words, rho in parts]


def charge_rows(charges: Sequence[Charge]) -> list[list[str]]:
    whole = sum(charge.rho for charge in charges)
    return [[one.purpose, f"{one.queries:,}", percent(one.rho / whole)] for one in charges]


def spending_metrics(claim: Claim, charges: Sequence[Charge]) -> dict[str, float]:
    figures = {
        "epsilon": claim.budget.epsilon,
        "delta": claim.budget.delta,
        "rho": claim.budget.rho,
        "threshold_delta": claim.budget.threshold_delta,
        **{f"total_{key}": value for key, value in claim.total},
        **{f"rho_on/{one.purpose.replace(' ', '_')}": one.rho for one in charges},
    }
    return {f"budget/{key}": value for key, value in figures.items()}


def rounded_up(epsilon: float) -> str:
    """So that no page claims a stronger guarantee than holds."""
    return f"{math.ceil(epsilon * 1000) / 1000:g}"
