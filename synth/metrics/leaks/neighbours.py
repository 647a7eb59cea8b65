"""Nearest neighbours by matrix products, which beat trees at the widths of encoded rows."""

import hashlib

import numpy as np

NEAR = 1 / 3
"""A row is beside another if it is this much nearer to it than to the next."""
# A tile of products stays in the processor's cache while it is searched.
TILE_QUERIES, TILE_POOL = 256, 1024
MAX_REMEMBERED = 128
_found: dict[object, tuple[np.ndarray, np.ndarray]] = {}


def nearest(queries: np.ndarray, pool: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances and row numbers of each query's `count` nearest rows, both (queries, count).

    A release attacks all its rows, its added ones and its pooled ones, each time beside the same
    search of real rows among real rows. So the last answers are kept, by their questions' digests.
    """
    key = _digest(queries), _digest(pool), count
    known = _found.pop(key, None)
    distances, rows = _found[key] = known or _search(queries, pool, count)
    for oldest in list(_found)[:-MAX_REMEMBERED]:
        _found.pop(oldest, None)
    return distances.copy(), rows.copy()


def _digest(points: np.ndarray) -> object:
    return points.shape, points.dtype, hashlib.sha256(np.ascontiguousarray(points).data).digest()


def _search(queries: np.ndarray, pool: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    # |q - p|^2 / 2 = |p|^2 / 2 - q.p + a constant of the query, as one product.
    weights = np.hstack([-pool, np.einsum("ij,ij->i", pool, pool)[:, None] / 2])
    padded = np.hstack([queries, np.ones((len(queries), 1), dtype=queries.dtype)])
    found = np.empty((len(queries), count), dtype=np.int64)
    starts = np.arange(0, len(pool), TILE_POOL)
    for first in range(0, len(queries), TILE_QUERIES):
        own = padded[first : first + TILE_QUERIES]
        tiles = [_least(own @ weights[start : start + TILE_POOL].T, count) for start in starts]
        gaps, rows = (np.hstack(parts) for parts in zip(*tiles, strict=True))
        best = _least(gaps, count)[1]
        found[first : first + TILE_QUERIES] = np.take_along_axis(
            rows + starts.repeat(count), best, 1
        )
    # The product loses small distances to rounding, so the chosen few are measured again.
    distances = np.linalg.norm(queries[:, None] - pool[found], axis=2)
    order = distances.argsort(1, kind="stable")
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def _least(gaps: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` least values and their places. It overwrites `gaps`."""
    values, places = np.empty((len(gaps), count), gaps.dtype), np.empty((len(gaps), count), int)
    rows = np.arange(len(gaps))
    for rank in range(count):
        places[:, rank] = best = gaps.argmin(1)
        values[:, rank], gaps[rows, best] = gaps[rows, best], np.inf
    return values, places
