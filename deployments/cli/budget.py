"""`synth budget`: what a table's private fits have spent, and what is left."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from prefect_synth.deployments.cli.options import Name, Out
from synth.errors import InputError
from synth.spec.reading import is_spec_file, load_spec
from synth.spec.release import checked_name

if TYPE_CHECKING:
    from synth.release.ledger_file import Entry
    from synth.release.manifest import Manifest

_FIT = "{:<18}{:>9}{:>9}{:>11}{:>9}  {}"
_CONFIRM = "Record that the fits with no person on record protected the spec's person."


def budget(
    name: Name,
    out: Out = None,
    confirm_person: Annotated[bool, Option("--confirm-person", help=_CONFIRM)] = False,
) -> None:
    """Show what a table's releases have spent of its privacy budget, and what is left."""
    from synth.release.ledger import Ledger, coverage
    from synth.release.reports.guarantee import CHARGES_HEADER, charge_rows
    from synth.release.store import ReleaseFolder

    spec = load_spec(name, out=out) if is_spec_file(name) else None
    folder = ReleaseFolder(
        *(spec.out, spec.name) if spec else (out or "releases", checked_name(name))
    )
    ledger, planned = Ledger(folder), spec.protection if spec and spec.protection.epsilon else None
    if confirm_person:
        if not planned:
            raise InputError("--confirm-person needs a spec file with epsilon and a person.")
        ledger.confirm_person(planned)
    account, releases = ledger.account(), folder.releases()
    entries, lifetime = account.entries, account.lifetime
    if not (entries or lifetime or planned):
        raise InputError(f"No private fit is on record in {folder.location}. Check NAME and --out.")
    for unit in dict.fromkeys(entry.unit for entry in entries):
        _print_fits([entry for entry in entries if entry.unit == unit], account.delta, releases)
    if last := next((entry for entry in reversed(entries) if entry.charges), None):
        print("The last finished fit:")
        for row in (CHARGES_HEADER, *charge_rows(last.charges)):
            print("  {:<26}{:>8}{:>14}".format(*row))
        print()
    if plain := sum(not release.privacy for release in releases):
        print(f"{plain} stored releases were made without epsilon, and are outside this budget.")
    if planned:
        print(ledger.coverage(planned))
    elif entries:
        print(coverage(entries, entries[-1].budget, entries[-1].unit, lifetime))
    elif lifetime:
        print(f"Nothing is spent of the lifetime budget of epsilon {lifetime.epsilon:g}.")


def _print_fits(
    entries: "Sequence[Entry]", delta: float | None, releases: "Sequence[Manifest]"
) -> None:
    """`entries` have one unit."""
    from synth.release.ledger import total_of
    from synth.release.reports.guarantee import rounded_up

    total = total_of(entries, delta)
    print(_FIT.format("CHARGED (UTC)", "EPSILON", "DELTA", "RHO", "TOTAL", "RELEASES"))
    for count, entry in enumerate(entries, 1):
        ids = [r.release_id for r in releases if r.privacy and r.privacy.fit == entry.id]
        so_far = total_of(entries[:count], total.delta).epsilon
        costs = f"{entry.budget.epsilon:g}", f"{entry.budget.delta:g}", f"{entry.budget.rho:.4g}"
        when = f"{entry.at:%Y-%m-%d %H:%M}"
        print(_FIT.format(when, *costs, rounded_up(so_far), " ".join(ids) or "none is stored"))
    spent = f"epsilon {rounded_up(total.epsilon)} at delta {total.delta:g}"
    print(f"Spent in all: {spent}, for {entries[-1].unit}.\n")
