"""Nearest neighbours by matrix products, which beat trees at the widths of encoded rows."""

import numpy as np

CELLS_AT_ONCE = 1_000_000


def nearest(queries: np.ndarray, pool: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances and row numbers of each query's `count` nearest rows, both (queries, count)."""
    # |q - p|^2 / 2 = |p|^2 / 2 - q.p + a constant of the query, as one product.
    weights = np.hstack([-pool, np.einsum("ij,ij->i", pool, pool)[:, None] / 2]).T
    padded = np.hstack([queries, np.ones((len(queries), 1), dtype=queries.dtype)])
    found = np.empty((len(queries), count), dtype=np.int64)
    step = max(128, CELLS_AT_ONCE // len(pool))
    for start in range(0, len(queries), step):
        gaps = padded[start : start + step] @ weights
        for rank in range(count):
            found[start : start + step, rank] = best = gaps.argmin(1)
            gaps[np.arange(len(gaps)), best] = np.inf
    # The product loses small distances to rounding, so the chosen few are measured again.
    distances = np.linalg.norm(queries[:, None] - pool[found], axis=2)
    order = distances.argsort(1, kind="stable")
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)
