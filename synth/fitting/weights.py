"""A limit on how much of a model can be one person's doing."""

import numpy as np

from synth.columns.people import ranks_within
from synth.inference.cutoffs import MAX_TIMES_THE_MEAN


def row_weights(people: np.ndarray, min_rows: int) -> np.ndarray:
    """1 for most rows. Those of a person with more rows than the limit add up to the limit."""
    rows = np.bincount(people)
    return np.minimum(_max_rows(rows, min_rows) / rows[people], 1)


def limited_rows(people: np.ndarray, min_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Which rows to train on: all but a random part of those of the heaviest people."""
    order = np.argsort(rng.random(len(people)), kind="stable")
    turns = ranks_within(people[order])[np.argsort(order)]
    return turns < _max_rows(np.bincount(people), min_rows)


def _max_rows(rows: np.ndarray, min_rows: int) -> int:
    """As many as `min_rows` people have, and at most ten times the mean. 1 switches this off."""
    falling = -np.sort(-rows[rows > 0])
    if min_rows == 1:
        return int(falling[0])
    return int(min(falling[:min_rows][-1], MAX_TIMES_THE_MEAN * falling.mean()))
