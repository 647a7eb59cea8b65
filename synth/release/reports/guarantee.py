"""A private release's guarantee in words, and its card, which shows no score."""

import math
from collections.abc import Sequence

from synth.privacy.spending import Charge, Claim
from synth.release.ledger_file import Unit
from synth.release.manifest import Manifest
from synth.release.reports.card import what_became_of
from synth.release.reports.pages import percent, render
from synth.release.reports.sections import Section
from synth.spec.gate import Setting
from synth.transform.decisions import Decisions

OUTSIDE = "The scores and plots here read real rows: they are outside the guarantee. Keep them in."
CHARGES_HEADER = "Spent on", "Queries", "Share of rho"


def guarantee_words(claim: Claim, decisions: Decisions) -> str:
    budget, unit = claim.budget, Unit.of(decisions.protection)
    return (
        f"Differentially private at epsilon {budget.epsilon:g} and delta {budget.delta:g}, "
        f"for {unit}, added or removed."
    )


def spending_section(claim: Claim, decisions: Decisions, charges: Sequence[Charge]) -> Section:
    """The ledger makes a claim only if all its fits have this one's unit."""
    total, unit = claim.total, Unit.of(decisions.protection)
    together = (
        f"This fit cost rho {claim.budget.rho:.4g}. The private fits under this name "
        f"({total.fits} so far, published or not) come to epsilon {rounded_up(total.epsilon)} "
        f"at delta {total.delta:g}, for {unit}. That covers nothing made without epsilon, or "
        "under another name."
    )
    return Section("Privacy budget", [together], CHARGES_HEADER, charge_rows(charges))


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


def render_private_card(
    release: Manifest,
    decisions: Decisions,
    charges: Sequence[Charge],
    relations: Sequence[str],
    loosened: Sequence[Setting],
) -> str:
    """`decisions` are the private model's own. No check is shown, as each read real rows."""
    assert release.privacy
    return render(
        "private_card.html",
        release=release,
        guarantee=guarantee_words(release.privacy, decisions),
        held={column.name: what_became_of(column.name, decisions) for column in release.columns},
        has_person=bool(decisions.protection.person_columns),
        notices=decisions.notices,
        relations=relations,
        loosened=loosened,
        sections=[spending_section(release.privacy, decisions, charges)],
    )
