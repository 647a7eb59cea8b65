"""Bounded subsets of a table, drawn from all of it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synth.dataset.tables import reordered
from synth.seeds import derive_rng

MAX_ROWS = 50_000
MAX_CELLS = 5_000_000


class Tables(NamedTuple):
    train: pa.Table
    holdout: pa.Table
    synthetic: pa.Table


def shuffled_subsets(tables: Tables, seed: int) -> Tables:
    return Tables(*(shuffled_subset(t, derive_rng(seed, "score", i)) for i, t in enumerate(tables)))


def shuffled_subset(table: pa.Table, rng: np.random.Generator) -> pa.Table:
    """A uniform subset in random order, so that its first rows are a uniform subset too."""
    most = min(MAX_ROWS, MAX_CELLS // max(1, table.num_columns))
    return reordered(table, rng.choice(len(table), min(most, len(table)), replace=False))


def keep_rare_classes(
    labels: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About `most` row numbers, and how many rows each stands for.

    Each class gets its share of the subset, or, if that is less, as much of it as a floor allows.
    """
    order = rng.permutation(len(labels))
    counts = np.bincount(labels)
    floor = most // max(20, 2 * int(np.count_nonzero(counts)))
    quotas = np.minimum(counts, np.maximum(floor, counts * most // len(labels)))
    order = order[np.argsort(labels[order], kind="stable")]
    starts = np.cumsum(counts) - counts
    rows = np.concatenate([order[at : at + n] for at, n in zip(starts, quotas, strict=True)])
    return rows, counts[labels[rows]] / quotas[labels[rows]]
