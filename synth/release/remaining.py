"""What is left of a table's lifetime privacy budget. It follows from the ledger alone."""

from typing import NamedTuple

from synth.privacy.spending import Budget
from synth.release.ledger import fits_left
from synth.release.ledger_file import Account, Lifetime
from synth.spec.privacy import Guarantee

RAISES = (2, 1.5, 1)
MAX_EPSILON = 100


class Remaining(NamedTuple):
    lifetime: Lifetime
    fits: int
    """How many more fits at the spec's epsilon it covers."""
    next_epsilon: float
    """The most that it covers for one more, of a few steps up from the spec's; or else 0."""


def remaining(account: Account, guarantee: Guarantee) -> Remaining | None:
    """None if nothing limits what is spent."""
    if not (lifetime := account.lifetime) or not (epsilon := guarantee.epsilon):
        return None

    def fits_at(own: float) -> int:
        budget = Budget.of(guarantee.model_copy(update={"epsilon": own}))
        return fits_left(account.entries, budget, lifetime)

    steps = (min(factor * epsilon, MAX_EPSILON) for factor in RAISES)
    return Remaining(lifetime, fits_at(epsilon), next(filter(fits_at, steps), 0.0))
