"""Singling out: does a description that fits one synthetic row fit exactly one real row?"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from synth.metrics.features import Category, Feature, Matrices
from synth.metrics.figures import Figure
from synth.metrics.noise import share_beside

COLUMNS = 4
MAX_DESCRIPTIONS = 500
MAX_TRIES = 10_000
MIN_DESCRIPTIONS = 10


def singling_out(
    features: Sequence[Feature], matrices: Matrices, rng: np.random.Generator
) -> Figure | None:
    """None if hardly any synthetic row can be singled out, which leaves an attacker no description.

    A description takes a few columns of one synthetic row: the same category, or a number at
    least as far from the median (Giomi et al.'s multivariate attack). Success depends on a table's
    size, so each side is scored as a random part of it, as large as the smaller, would be.
    """
    low, high = _bounds(features, matrices.synthetic[:MAX_TRIES])
    train, holdout, synthetic = (_filled(matrix).T.copy() for matrix in matrices)
    fits, seen = [], set()
    for attempt in range(min(MAX_TRIES, 20 * len(low))):
        row = attempt % len(low)
        columns = np.sort(rng.permutation(len(features))[:COLUMNS])
        description = tuple(zip(columns, low[row, columns], high[row, columns], strict=True))
        if description not in seen and _is_unique(synthetic, description):
            fits.append((_count(train, description), _count(holdout, description)))
        seen.add(description)
        if len(fits) == MAX_DESCRIPTIONS:
            break
    if len(fits) < MIN_DESCRIPTIONS:
        return None
    sizes = train.shape[1], holdout.shape[1]
    ours, real = (
        stats.hypergeom.pmf(1, size, counts, min(sizes))
        for size, counts in zip(sizes, np.array(fits).T, strict=True)
    )
    return share_beside(ours.clip(0, 1), real.clip(0, 1))


Description = tuple[tuple[int, float, float], ...]
GAP = -np.inf


def _filled(matrix: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(matrix), GAP, matrix)


def _bounds(features: Sequence[Feature], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the closed range of values that describes it."""
    low, high = _filled(rows), _filled(rows)
    for j, feature in enumerate(features):
        present = ~np.isnan(rows[:, j])
        if not isinstance(feature, Category) and present.any():
            is_above = rows[:, j] > np.median(rows[present, j])
            high[is_above, j] = np.finfo(float).max
            low[present & ~is_above, j] = np.finfo(float).min
    return low, high


def _count(columns: np.ndarray, description: Description) -> int:
    fits = np.ones(columns.shape[1], dtype=bool)
    for j, low, high in description:
        fits &= (columns[j] >= low) & (columns[j] <= high)
    return int(np.count_nonzero(fits))


def _is_unique(columns: np.ndarray, description: Description) -> bool:
    """Most descriptions fit many rows, which the first few thousand already show."""
    return _count(columns[:, :3000], description) <= 1 and _count(columns, description) == 1
