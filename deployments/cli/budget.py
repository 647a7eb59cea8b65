"""`synth budget`: what a table's private fits have spent, and what is left."""

from prefect_synth.deployments.cli.options import Name, Out
from synth.errors import InputError
from synth.spec.reading import is_spec_file, load_spec
from synth.spec.release import checked_name

_FIT = "{:<18}{:>9}{:>9}{:>11}{:>9}  {}"


def budget(name: Name, out: Out = None) -> None:
    """Show what a table's releases have spent of its privacy budget, and what is left."""
    from synth.release.ledger import Ledger, coverage, total_of
    from synth.release.reports.guarantee import CHARGES_HEADER, charge_rows, rounded_up
    from synth.release.store import ReleaseFolder

    spec = load_spec(name, out=out) if is_spec_file(name) else None
    folder = ReleaseFolder(
        *(spec.out, spec.name) if spec else (out or "releases", checked_name(name))
    )
    ledger, planned = Ledger(folder), spec.protection if spec and spec.protection.epsilon else None
    if not (entries := ledger.entries()) and not planned:
        raise InputError(f"No private fit is on record in {folder.location}. Check NAME and --out.")
    releases = folder.releases()
    print(_FIT.format("CHARGED (UTC)", "EPSILON", "DELTA", "RHO", "TOTAL", "RELEASES"))
    for count, entry in enumerate(entries, 1):
        ids = [r.release_id for r in releases if r.privacy and r.privacy.fit == entry.id]
        so_far = total_of(entries[:count], total_of(entries).delta).epsilon
        costs = f"{entry.budget.epsilon:g}", f"{entry.budget.delta:g}", f"{entry.budget.rho:.4g}"
        when = f"{entry.at:%Y-%m-%d %H:%M}"
        print(_FIT.format(when, *costs, rounded_up(so_far), " ".join(ids) or "none is stored"))
    if last := next((entry for entry in reversed(entries) if entry.charges), None):
        print("\nThe last finished fit:")
        for row in (CHARGES_HEADER, *charge_rows(last.charges)):
            print("  {:<26}{:>8}{:>14}".format(*row))
    if entries:
        total = total_of(entries)
        print(f"\nSpent in all: epsilon {rounded_up(total.epsilon)} at delta {total.delta:g}.")
    if plain := sum(not release.privacy for release in releases):
        print(f"{plain} stored releases were made without epsilon, and are outside this budget.")
    if planned:
        print(ledger.coverage(planned))
    else:
        print(coverage(entries, entries[-1].budget, entries[-1].lifetime))
