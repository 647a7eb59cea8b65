"""What one fit may spend, and what it spent it on. Nothing here depends on a row but by noise."""

from functools import cache
from typing import Self

from synth.privacy.mechanisms import rho_of
from synth.spec.privacy import Guarantee
from synth.storage.stored import Stored

# Unlike rho's, the thresholds' deltas simply add up over a table's releases, so each takes little.
THRESHOLDS_SHARE = 1 / 500


class Budget(Stored):
    """`rho` and `threshold_delta` together come to `epsilon` at `delta`."""

    epsilon: float
    delta: float
    rows_per_person: int
    rho: float
    threshold_delta: float

    @classmethod
    def of(cls, guarantee: Guarantee) -> Self:
        assert guarantee.epsilon
        threshold_delta = THRESHOLDS_SHARE * guarantee.delta
        return cls(
            epsilon=guarantee.epsilon,
            delta=guarantee.delta,
            rows_per_person=guarantee.rows_per_person or 1,
            rho=_rho_of(guarantee.epsilon, threshold_delta, guarantee.delta),
            threshold_delta=threshold_delta,
        )


class Charge(Stored):
    """The cost of all the queries with one purpose."""

    purpose: str
    queries: int
    rho: float
    threshold_delta: float


class Spending(Stored):
    """`rows` is the noisy count of the rows that were learned from."""

    budget: Budget
    charges: list[Charge]
    rows: int


class Total(Stored):
    """What some fits of one table tell of a person, all together."""

    fits: int
    rho: float
    threshold_delta: float
    epsilon: float
    delta: float


class Claim(Stored):
    """A release's guarantee. `fit` names its entry in the ledger, and `total` is of all the
    table's private fits when it was published, refused ones too."""

    fit: str
    budget: Budget
    total: Total


_rho_of = cache(rho_of)
