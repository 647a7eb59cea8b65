"""What a table's private fits have spent, kept beside its releases as `ledger.json`.

Consumers can read that folder, so the ledger holds budgets and times, and nothing of the rows.
"""

import datetime as dt
import hashlib
import logging
import math
import secrets
from bisect import bisect_left
from collections.abc import Sequence

from pydantic import BaseModel

from synth.errors import InputError, SynthError
from synth.privacy.mechanisms import epsilon_of
from synth.privacy.spending import Budget, Charge, Claim, Total
from synth.release.manifest import Document
from synth.release.store import ReleaseFolder
from synth.spec.privacy import Guarantee

LEDGER = "ledger.json"
MOST_FITS = 100_000

log = logging.getLogger(__name__)


class BudgetError(SynthError):
    """The table's lifetime budget is spent, or nobody can tell how much of it is."""

    exit_code = 3


class Lifetime(BaseModel):
    epsilon: float
    delta: float


class Entry(BaseModel):
    """One fit, charged in full before it began. `charges` are filled in if it finished."""

    id: str
    at: dt.datetime
    run_id: str
    budget: Budget
    lifetime: Lifetime | None = None
    charges: list[Charge] = []


class _Written(Document):
    entries: list[Entry]
    sha256: str


class Ledger:
    """Every call reads the file afresh, and raises if it cannot be trusted."""

    def __init__(self, folder: ReleaseFolder) -> None:
        self._folder, self._file = folder, folder.location / LEDGER

    def entries(self) -> list[Entry]:
        # Releases first: one that is published meanwhile is then never taken for uncharged.
        released = {one.privacy.fit for one in self._folder.releases() if one.privacy}
        try:
            written = _Written.read(self._file)
        except InputError:
            raise self._untrusted("is damaged, or a newer prefect-synth wrote it") from None
        entries = written.entries if written else []
        if written and written.sha256 != _digest(entries):
            raise self._untrusted("is damaged")
        if released - {entry.id for entry in entries}:
            raise self._untrusted("lacks a fit that was released" if written else "is missing")
        return entries

    def check(self, guarantee: Guarantee) -> None:
        """Raise if the ledger is unsound, or if the table may only be released with epsilon."""
        if (lifetime := lifetime_of(self.entries(), guarantee)) and guarantee.epsilon is None:
            raise BudgetError(
                f"{self._folder.location} has a lifetime budget of epsilon {lifetime.epsilon:g}, "
                "which a release without epsilon would break. Set protection.epsilon."
            )

    def declare(self, guarantee: Guarantee) -> None:
        """Store the spec's lifetime budget, so that it holds even if this run fits nothing."""
        if guarantee.lifetime_epsilon is None:
            return
        with self._folder.changing():
            entries = self.entries()
            if entries and (lifetime := lifetime_of(entries, guarantee)) != entries[-1].lifetime:
                if entries[-1].lifetime:
                    log.warning("The spec changes this table's lifetime budget.")
                self._write([*entries[:-1], entries[-1].model_copy(update={"lifetime": lifetime})])

    def charge(self, guarantee: Guarantee, run_id: str) -> Entry:
        """Pay for one fit, or raise. Nothing is ever paid back."""
        budget = Budget.of(guarantee)
        with self._folder.changing():
            entries = self.entries()
            lifetime, now = lifetime_of(entries, guarantee), dt.datetime.now(dt.UTC)
            if lifetime and not _fits(entries, budget, 1, lifetime):
                spent = total_of(entries, lifetime.delta).epsilon
                raise BudgetError(
                    f"The privacy budget is spent: earlier fits used epsilon {spent:.3g}, and one "
                    f"more at {budget.epsilon:g} would pass the lifetime's {lifetime.epsilon:g} at "
                    f"delta {lifetime.delta:g}. The live release stays. See `synth budget`."
                )
            entry = Entry(
                id=secrets.token_hex(8), at=now, run_id=run_id, budget=budget, lifetime=lifetime
            )
            self._write([*entries, entry])
        return entry

    def itemise(self, fit: str, charges: Sequence[Charge]) -> None:
        """Note what a fit spent its budget on."""
        with self._folder.changing():
            told = {"charges": list(charges)}
            self._write([e.model_copy(update=told) if e.id == fit else e for e in self.entries()])

    def claim(self, fit: str) -> Claim | None:
        """What a release from that fit may say of itself; None if it was never charged here."""
        entries = self.entries()
        budget = next((entry.budget for entry in entries if entry.id == fit), None)
        return Claim(fit=fit, budget=budget, total=total_of(entries)) if budget else None

    def coverage(self, guarantee: Guarantee) -> str:
        """How long the budget lasts at the spec's epsilon, in a sentence."""
        entries = self.entries()
        return coverage(entries, Budget.of(guarantee), lifetime_of(entries, guarantee))

    def _write(self, entries: list[Entry]) -> None:
        self._folder.check_lock()
        _Written(entries=entries, sha256=_digest(entries)).write(self._file)

    def _untrusted(self, cause: str) -> BudgetError:
        return BudgetError(
            f"{self._file} {cause}, so what this table has spent of its privacy budget is not "
            "known. Restore the latest copy. The live release stays."
        )


def lifetime_of(entries: Sequence[Entry], guarantee: Guarantee) -> Lifetime | None:
    """The spec's, or else the last one declared: leaving the key out does not lift the limit."""
    if guarantee.lifetime_epsilon is None:
        return entries[-1].lifetime if entries else None
    delta = guarantee.lifetime_delta or guarantee.delta
    return Lifetime(epsilon=guarantee.lifetime_epsilon, delta=delta)


def total_of(entries: Sequence[Entry], delta: float | None = None) -> Total:
    """At `delta`, which by default is the lifetime's, or else the last fit's."""
    if delta is None:
        delta = (entries[-1].lifetime or entries[-1].budget).delta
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
    counts = range(1, MOST_FITS + 1)
    return bisect_left(counts, True, key=lambda more: not _fits(entries, budget, more, lifetime))


def coverage(entries: Sequence[Entry], budget: Budget, lifetime: Lifetime | None) -> str:
    if lifetime is None:
        return "There is no lifetime_epsilon, so nothing stops what its releases tell from growing."
    left = fits_left(entries, budget, lifetime)
    return (
        f"The lifetime budget (epsilon {lifetime.epsilon:g} at delta {lifetime.delta:g}) covers "
        f"{left:,} more {'run' if left == 1 else 'runs'} at epsilon {budget.epsilon:g}. "
        "A run on an unchanged source is free."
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


def _digest(entries: Sequence[Entry]) -> str:
    """Against damage, such as a lost entry or a changed digit. It cannot stop a forger."""
    costs = [
        (e.id, e.budget.rho, e.budget.threshold_delta, e.lifetime and dict(e.lifetime))
        for e in entries
    ]
    return hashlib.sha256(repr(costs).encode()).hexdigest()
