"""Encoded rows, held so that a model can learn of them only through noise."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from synth.privacy.curator import Curator, Noisy

MAX_REMEMBERED = 20_000

Clique = tuple[int, ...]
"""Some columns, by index. Their marginal is the count of rows for each combination of codes."""


class PrivateMarginals:
    """`codes` is (rows, columns). Each row's codes must depend on no other row."""

    def __init__(self, codes: np.ndarray, sizes: Sequence[int], curator: Curator) -> None:
        self.curator = curator
        self._columns, self._sizes = np.ascontiguousarray(codes.T, np.int32), list(sizes)
        self._exact = lru_cache(MAX_REMEMBERED)(self._count)

    def measure(self, clique: Clique, rho: float) -> Noisy[np.ndarray]:
        purpose = "single columns" if len(clique) == 1 else "links between columns"
        return self.curator.counts(purpose, self._exact(clique), rho)

    def worst(
        self,
        estimates: Mapping[Clique, np.ndarray],
        excuses: np.ndarray,
        weights: np.ndarray,
        rho: float,
    ) -> Clique:
        """A clique with a high score: weight * (its estimate's L1 error - its excuse).

        All is in whole numbers, so that no rounding lets a row move a score past its weight.
        """
        errors = [
            np.abs(self._exact(clique) - np.rint(estimate).astype(np.int64)).sum()
            for clique, estimate in estimates.items()
        ]
        weights = weights.astype(np.int64)
        scores = weights * (np.array(errors) - np.rint(excuses).astype(np.int64))
        return list(estimates)[self.curator.best("choosing links", scores, int(weights.max()), rho)]

    def _count(self, clique: Clique) -> np.ndarray:
        cells, shape = self._columns[clique[0]], [self._sizes[at] for at in clique]
        for at in clique[1:]:
            cells = cells * self._sizes[at] + self._columns[at]
        return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
