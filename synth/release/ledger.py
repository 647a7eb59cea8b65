"""What a table's private fits have spent, kept beside its releases as `ledger.json`."""

import datetime as dt
import logging
import math
import secrets
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from synth.errors import InputError, SynthError
from synth.privacy.mechanisms import epsilon_of
from synth.privacy.spending import Budget, Charge, Claim, Total
from synth.release.ledger_file import Account, Entry, Lifetime, Unit
from synth.release.store import ReleaseFolder
from synth.spec.privacy import Guarantee

LEDGER = "ledger.json"
MAX_FITS = 100_000

log = logging.getLogger(__name__)


class BudgetError(SynthError):
    """The table's lifetime budget is spent, or nobody can tell how much of it is."""

    exit_code = 3


class Ledger:
    """Every call reads the file afresh, and raises if it cannot be trusted."""

    def __init__(self, folder: ReleaseFolder) -> None:
        self._folder, self._file = folder, folder.location / LEDGER

    def account(self) -> Account:
        # Releases first: one that is published meanwhile is then never taken for uncharged.
        released = {one.privacy.fit for one in self._folder.releases() if one.privacy}
        try:
            account = Account.parse(self._file.read())
        except (FileNotFoundError, NotADirectoryError):
            if released:
                raise self._untrusted("is missing") from None
            return Account()
        except ValueError:
            raise self._untrusted("is damaged, or a newer prefect-synth wrote it") from None
        if released - {entry.id for entry in account.entries}:
            raise self._untrusted("lacks a fit that was released")
        return account

    def entries(self) -> list[Entry]:
        return self.account().entries

    def check(self, guarantee: Guarantee) -> None:
        """Raise if the ledger is unsound, or if a release of this kind could not be added up."""
        account = self.account()
        if guarantee.epsilon:
            _check_unit(account.entries, Unit.of(guarantee))
        elif account.lifetime:
            raise BudgetError(
                f"{self._folder.location} has a lifetime budget of epsilon "
                f"{account.lifetime.epsilon:g}, which a release without epsilon would break. "
                "Set protection.epsilon."
            )

    def declare(self, guarantee: Guarantee) -> None:
        """Store the spec's lifetime budget, so that it holds even if this run fits nothing."""
        if guarantee.lifetime_epsilon is None:
            return
        with self._changing() as account:
            lifetime = _lifetime_of(account, guarantee)
            if account.lifetime not in (None, lifetime):
                log.warning("The spec changes this table's lifetime budget.")
            account.lifetime = lifetime

    def charge(self, guarantee: Guarantee, run_id: str) -> Entry:
        """Pay for one fit, or raise. Nothing is ever paid back."""
        budget, unit = Budget.of(guarantee), Unit.of(guarantee)
        with self._changing() as account:
            _check_unit(entries := account.entries, unit)
            check_room(account, guarantee)
            account.lifetime = _lifetime_of(account, guarantee)
            fit, now = secrets.token_hex(8), dt.datetime.now(dt.UTC)
            entries.append(Entry(id=fit, at=now, run_id=run_id, budget=budget, recorded_unit=unit))
        return entries[-1]

    def confirm_person(self, guarantee: Guarantee) -> None:
        """Take the owner's word that the fits with no unit on record had the spec's person."""
        if not (unit := Unit.of(guarantee)).person:
            raise InputError("The spec has no protection.person to confirm.")
        with self._changing() as account:
            for entry in account.entries:
                entry.recorded_unit = entry.recorded_unit or unit
            _check_unit(account.entries, unit)

    def itemise(self, fit: str, charges: Sequence[Charge]) -> None:
        """Note what a fit spent its budget on."""
        with self._changing() as account:
            for entry in account.entries:
                if entry.id == fit:
                    entry.charges = list(charges)

    def claim(self, fit: str) -> Claim | None:
        """What a release from that fit may say of itself; None if it was never charged here."""
        account = self.account()
        if not (entry := next((one for one in account.entries if one.id == fit), None)):
            return None
        _check_unit(account.entries, entry.unit)
        return Claim(fit=fit, budget=entry.budget, total=total_of(account.entries, account.delta))

    def coverage(self, guarantee: Guarantee) -> str:
        """How long the budget lasts at the spec's epsilon, in a sentence."""
        account = self.account()
        lifetime = _lifetime_of(account, guarantee)
        return coverage(account.entries, Budget.of(guarantee), Unit.of(guarantee), lifetime)

    @contextmanager
    def _changing(self) -> Iterator[Account]:
        """Under the store's lock. What the block changes is written, unless it raises."""
        with self._folder.changing():
            account = self.account()
            before = account.model_copy(deep=True)
            yield account
            if account != before:
                self._folder.check_lock()
                self._file.write(account.text())

    def _untrusted(self, cause: str) -> BudgetError:
        return BudgetError(
            f"{self._file} {cause}, so what this table has spent of its privacy budget is not "
            "known. Restore the latest copy. The live release stays."
        )


def total_of(entries: Sequence[Entry], delta: float | None = None) -> Total:
    """Of fits with one unit, at `delta`, which by default is the last fit's."""
    delta = delta or entries[-1].budget.delta
    rho, threshold_delta = _sums(entries)
    # With no lifetime to stop them, the thresholds of very many fits can outgrow a delta.
    delta = delta if threshold_delta < delta else 2 * threshold_delta
    return Total(
        fits=len(entries),
        rho=rho,
        threshold_delta=threshold_delta,
        epsilon=epsilon_of(rho, threshold_delta, delta),
        delta=delta,
    )


def fits_left(entries: Sequence[Entry], budget: Budget, lifetime: Lifetime) -> int:
    """How many more fits at `budget` the lifetime covers."""
    counts = range(1, MAX_FITS + 1)
    return bisect_left(counts, True, key=lambda more: not _fits(entries, budget, more, lifetime))


def coverage(
    entries: Sequence[Entry], budget: Budget, unit: Unit, lifetime: Lifetime | None
) -> str:
    if clash := _clash(entries, unit):
        return clash
    if lifetime is None:
        return "There is no lifetime_epsilon, so nothing stops what its releases tell from growing."
    left = fits_left(entries, budget, lifetime)
    return (
        f"The lifetime budget (epsilon {lifetime.epsilon:g} at delta {lifetime.delta:g}) covers "
        f"{left:,} more {'run' if left == 1 else 'runs'} at epsilon {budget.epsilon:g}. "
        "A run on an unchanged source is free."
    )


def check_room(account: Account, guarantee: Guarantee) -> None:
    """Raise if one more fit would pass the lifetime budget."""
    budget, lifetime = Budget.of(guarantee), _lifetime_of(account, guarantee)
    if lifetime and not _fits(account.entries, budget, 1, lifetime):
        spent = total_of(account.entries, lifetime.delta).epsilon
        raise BudgetError(
            f"The privacy budget is spent: earlier fits used epsilon {spent:.3g}, and one "
            f"more at {budget.epsilon:g} would pass the lifetime's {lifetime.epsilon:g} at "
            f"delta {lifetime.delta:g}. The live release stays. See `synth budget`."
        )


def _lifetime_of(account: Account, guarantee: Guarantee) -> Lifetime | None:
    """The spec's, or else the last one declared: leaving the key out does not lift the limit."""
    if guarantee.lifetime_epsilon is None:
        return account.lifetime
    delta = guarantee.lifetime_delta or guarantee.delta
    return Lifetime(epsilon=guarantee.lifetime_epsilon, delta=delta)


def _check_unit(entries: Sequence[Entry], unit: Unit) -> None:
    if clash := _clash(entries, unit):
        raise BudgetError(clash)


def _clash(entries: Sequence[Entry], unit: Unit) -> str | None:
    """Why a fit for `unit` cannot be added to these, if it cannot."""
    if not (others := [entry for entry in entries if entry.unit != unit]):
        return None
    if unit.person and not any(entry.recorded_unit for entry in others):
        return (
            f"The ledger does not say whom its earlier fits protected. If each protected {unit}, "
            "run `synth budget SPEC --confirm-person`. If not, release under another name."
        )
    return (
        f"An earlier fit under this name protected {others[-1].unit}, so its cost cannot be added "
        f"to that of a fit for {unit}. Keep protection.person and protection.rows_per_person as "
        "they were, or release under another name."
    )


def _fits(entries: Sequence[Entry], budget: Budget, more: int, lifetime: Lifetime) -> bool:
    rho, threshold_delta = _sums(entries)
    rho, threshold_delta = rho + more * budget.rho, threshold_delta + more * budget.threshold_delta
    # Epsilon is always above rho, and OpenDP's search cannot cope with a very large one.
    is_possible = rho <= lifetime.epsilon
    return is_possible and epsilon_of(rho, threshold_delta, lifetime.delta) <= lifetime.epsilon


def _sums(entries: Sequence[Entry]) -> tuple[float, float]:
    budgets = [entry.budget for entry in entries]
    return math.fsum(b.rho for b in budgets), math.fsum(b.threshold_delta for b in budgets)
