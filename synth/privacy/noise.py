"""PrivBayes's two mechanisms, for one network: d - 1 choices, then d count tables.

Half the budget goes on each. `PaidNoise` is a guarantee's, and `SeededNoise` only looks like it.
"""

from typing import Protocol

import numpy as np

from synth.privacy.curator import Curator

SCORE_SENSITIVITY = 4
"""How far one more row can move `families.dependence`."""
PUBLISHED_EPSILON = 10.0


class Noise(Protocol):
    @property
    def scale(self) -> float:
        """Of the Laplace noise in each count."""

    def best(self, scores: np.ndarray) -> int:
        """The index of a high score, by the exponential mechanism."""

    def counts(self, exact: np.ndarray) -> np.ndarray: ...


class PaidNoise:
    """Spends all that is left of the curator's budget."""

    def __init__(self, curator: Curator, columns: int) -> None:
        self._curator = curator
        choosing = curator.rho_left / 2 if columns > 1 else 0.0
        self._choice_rho = choosing / max(columns - 1, 1)
        self._table_rho = (curator.rho_left - choosing) / columns

    @property
    def scale(self) -> float:
        # At one cost, Laplace noise has the scale that Gaussian noise has.
        return self._curator.deviation(self._table_rho)

    def best(self, scores: np.ndarray) -> int:
        return self._curator.best("choosing links", scores, SCORE_SENSITIVITY, self._choice_rho)

    def counts(self, exact: np.ndarray) -> np.ndarray:
        return self._curator.laplace_counts("links between columns", exact, self._table_rho)


class SeededNoise:
    """As much noise as the published benchmark had, and no guarantee: a seed gives it away, and
    the columns' values were read without any.

    There a neighbour replaces one row, which moves a table by 2 and a score by about 6.
    """

    def __init__(
        self, columns: int, rng: np.random.Generator, epsilon: float = PUBLISHED_EPSILON
    ) -> None:
        self._rng = rng
        self.scale = 2 * columns / (epsilon / 2)
        self._choice_scale = 2 * 6 * (columns - 1) / (epsilon / 2)

    def best(self, scores: np.ndarray) -> int:
        return int((scores + self._rng.gumbel(0, self._choice_scale, len(scores))).argmax())

    def counts(self, exact: np.ndarray) -> np.ndarray:
        return exact + self._rng.laplace(0, self.scale, exact.shape)
