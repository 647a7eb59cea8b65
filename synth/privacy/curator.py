"""The one door between real rows and a private model. Exact counts go in, and noisy ones out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from synth.privacy.mechanisms import Mechanism, gaussian, gaussian_threshold, laplace, noisy_max
from synth.privacy.spending import Budget, Charge

T = TypeVar("T")


@dataclass(frozen=True)
class Noisy(Generic[T]):
    """`deviation` is that of the noise in each count."""

    counts: T
    deviation: float


@dataclass(frozen=True, repr=False)
class Query:
    """`exact` is private. All else follows from the spec, the schema and earlier answers."""

    kind: Literal["counts", "laplace", "frequent", "best"]
    purpose: str
    mechanism: Mechanism
    exact: list[int] | dict[str, int]

    def answer(self) -> Any:
        """Every noisy figure comes from here, so a test can record them all and replay them."""
        return self.mechanism.measurement(self.exact)


class Curator:
    """Answers queries until `budget` is spent. Later costs may depend on earlier answers."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._costs: list[tuple[str, float, float]] = []

    @property
    def rho_left(self) -> float:
        return self.budget.rho - math.fsum(rho for _, rho, _ in self._costs)

    def deviation(self, rho: float) -> float:
        """The noise that a count would have at this cost."""
        return self.budget.rows_per_person / math.sqrt(2 * rho)

    def counts(self, purpose: str, exact: np.ndarray, rho: float) -> Noisy[np.ndarray]:
        """Of rows in cells that are public, where no row is in two cells."""
        mechanism = gaussian(rho, self.budget.rows_per_person)
        answer = self._ask(Query("counts", purpose, mechanism, exact.ravel().tolist()))
        return Noisy(np.array(answer, float).reshape(exact.shape), mechanism.scale)

    def laplace_counts(self, purpose: str, exact: np.ndarray, rho: float) -> np.ndarray:
        """As `counts`, with Laplace noise."""
        mechanism = laplace(rho, self.budget.rows_per_person)
        answer = self._ask(Query("laplace", purpose, mechanism, exact.ravel().tolist()))
        return np.array(answer, float).reshape(exact.shape)

    def frequent(
        self, purpose: str, exact: Mapping[str, int], rho: float, delta: float
    ) -> Noisy[dict[str, int]]:
        """Of rows by a key that is private, where no row has two. Most keys are left out."""
        mechanism = gaussian_threshold(rho, delta, self.budget.rows_per_person)
        answer = self._ask(Query("frequent", purpose, mechanism, dict(exact)))
        return Noisy(dict(sorted(answer.items())), mechanism.scale)

    def best(self, purpose: str, scores: np.ndarray, per_row: int, rho: float) -> int:
        """The index of a high score, where one row moves each score by `per_row` at most."""
        mechanism = noisy_max(rho, per_row * self.budget.rows_per_person)
        return int(self._ask(Query("best", purpose, mechanism, scores.tolist())))

    def charges(self) -> list[Charge]:
        by_purpose: dict[str, list[tuple[float, float]]] = {}
        for purpose, rho, delta in self._costs:
            by_purpose.setdefault(purpose, []).append((rho, delta))
        return [
            Charge(
                purpose=purpose,
                queries=len(costs),
                rho=math.fsum(rho for rho, _ in costs),
                threshold_delta=math.fsum(delta for _, delta in costs),
            )
            for purpose, costs in by_purpose.items()
        ]

    def _ask(self, query: Query) -> Any:
        rho, delta = query.mechanism.cost
        delta_left = self.budget.threshold_delta - math.fsum(cost[2] for cost in self._costs)
        if rho > self.rho_left or delta > delta_left:
            raise RuntimeError(f"A query for {query.purpose} would overspend the fit's budget.")
        self._costs.append((query.purpose, rho, delta))
        return query.answer()
