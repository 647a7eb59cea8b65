"""One column's part of the budget, and the questions that it buys."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from synth.privacy.curator import Curator, Noisy

MAX_THRESHOLDS = 2


@dataclass
class ColumnBudget:
    """Costs are shares of `rho`. `delta` is for each of at most MAX_THRESHOLDS thresholds."""

    curator: Curator
    rho: float
    delta: float
    rows: Noisy[float]
    min_rows: int
    spent: float = 0.0

    @property
    def discount(self) -> int:
        """Taken off each count before a threshold, which lets one person move none further.

        What fewer than `min_rows` people hold then never comes out, at any epsilon, and no time is
        spent on noise for a million lone values.
        """
        return max(self.min_rows - 1, 1) * self.curator.budget.rows_per_person

    def affords(self, cost: float) -> bool:
        return self.spent + cost <= 1

    def deviation(self, cost: float) -> float:
        return self.curator.deviation(cost * self.rho)

    def counts(self, purpose: str, cells: np.ndarray, size: int, cost: float) -> Noisy[np.ndarray]:
        """How many rows are in each of `size` public cells. A row whose cell is -1 is in none."""
        self.spent += cost
        exact = np.bincount(cells[cells >= 0], minlength=size)
        return self.curator.counts(purpose, exact, cost * self.rho)

    def frequent(
        self, purpose: str, counts: Mapping[str, int], cost: float
    ) -> Noisy[dict[str, int]]:
        """The keys that many rows hold, and about how many."""
        self.spent += cost
        exact = {key: n - self.discount for key, n in counts.items() if n > self.discount}
        told = self.curator.frequent(purpose, exact, cost * self.rho, self.delta)
        return Noisy({key: n + self.discount for key, n in told.counts.items()}, told.deviation)
