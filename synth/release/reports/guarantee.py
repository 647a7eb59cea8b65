"""A private release's guarantee, and what it cost, in words and in figures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from synth.fitting.decisions import DatasetDecisions
from synth.privacy.spending import Charge, Claim
from synth.release.ledger_file import Unit
from synth.release.reports.pages import percent

CHARGES_HEADER = "Spent on", "Queries", "Share of rho"


class Spending(NamedTuple):
    guarantee: str
    total: str
    rows: list[list[str]]
    header: Sequence[str] = CHARGES_HEADER


def spending(claim: Claim, decisions: DatasetDecisions, charges: Sequence[Charge]) -> Spending:
    """The ledger makes a claim only if all its fits have this one's unit."""
    budget, total = claim.budget, claim.total
    unit = Unit.of(decisions.tables[decisions.graph.root].protection)
    return Spending(
        f"Differentially private at epsilon {budget.epsilon:g} and delta {budget.delta:g}, "
        f"for {unit}, added or removed.",
        f"This fit cost rho {budget.rho:.4g}. The private fits under this name "
        f"({total.fits} so far, published or not) come to epsilon {rounded_up(total.epsilon)} "
        f"at delta {total.delta:g}, for {unit}. That covers nothing made without epsilon, or "
        "under another name.",
        charge_rows(charges),
    )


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
