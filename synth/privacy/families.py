"""Encoded rows, held so that a Bayesian network can learn of them only through noise."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from synth.privacy.noise import Noise

Parents = tuple[tuple[int, int], ...]
"""In rising order of column: each parent's column, and its level, where 0 is the finest."""


class Family(NamedTuple):
    child: int
    parents: Parents


class PrivateFamilies:
    """`codes` is (rows, columns). Each row's codes must depend on no other row.

    `groups[column][level]` is the group of each of that column's codes, and is public.
    """

    def __init__(
        self, codes: np.ndarray, groups: Sequence[Sequence[np.ndarray]], noise: Noise
    ) -> None:
        self.noise, self._groups = noise, groups
        self._columns = np.ascontiguousarray(codes.T, np.int32)
        self._score = cache(lambda family: dependence(self._count(family)))

    def strongest(self, candidates: Sequence[Family]) -> Family:
        return candidates[self.noise.best(np.array([self._score(one) for one in candidates]))]

    def measure(self, family: Family) -> np.ndarray:
        """(the parents' combinations, the child's codes) noisy counts, of which some are < 0."""
        return self.noise.counts(self._count(family))

    def _count(self, family: Family) -> np.ndarray:
        width = len(self._groups[family.child][0])
        cells, size = self._columns[family.child].astype(np.intp), width
        for column, level in reversed(family.parents):
            groups = self._groups[column][level]
            cells += (size * groups).take(self._columns[column])
            size *= int(groups.max()) + 1
        return np.bincount(cells, minlength=size).reshape(-1, width)


def dependence(counts: np.ndarray) -> int:
    """The L1 distance, in rows and rounded down, from a table to the product of its margins.

    With n rows and margins n p and n q, a row added in cell (a, b) changes the table's gap to that
    product by n / (n + 1) times the outer product of e_a - p and e_b - q. Each has an L1 norm of at
    most 2, so the distance moves by less than 4, and rounded down by at most 4, whatever n is.
    That needs the table's own n: with a noisy one in its place, the move would grow with the rows.
    """
    rows = int(counts.sum())
    gaps = np.abs(rows * counts - np.outer(counts.sum(1), counts.sum(0)))
    return int(gaps.sum()) // max(rows, 1)
