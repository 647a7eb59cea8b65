"""Real AdaBoost on stumps: what scikit-learn's AdaBoostClassifier was when the papers ran it.

That algorithm, SAMME.R, has since been removed. The discrete one that remains scores about 0.07
lower in F1 on the census table, so with it no result would be comparable to a published one.
"""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

TINY = np.finfo(float).eps


class RealAdaBoost(BaseEstimator):
    """For labels 0 and 1. A round adds half the weighted log odds on each side of a stump."""

    def __init__(self, rounds: int = 50) -> None:
        self.rounds = rounds

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> Self:
        levels, columns, cuts = _levels_above_minimum(inputs)
        ends = np.searchsorted(columns, columns, side="right")
        classes = np.column_stack([labels == 0, labels == 1])
        weights = np.full(len(labels), 1 / len(labels))
        self.stumps_ = []
        for _ in range(self.rounds):
            by_class = weights[:, None] * classes
            running = np.vstack([np.zeros(2), (levels @ by_class).cumsum(0)])
            above = running[ends] - running[:-1]
            sides = np.stack([by_class.sum(0) - above, above]).clip(0)
            totals = sides.sum(2, keepdims=True).clip(TINY)
            best = (sides**2 / totals).sum((0, 2)).argmax()
            votes = np.diff(np.log((sides[:, best] / totals[:, best]).clip(TINY)))[:, 0] / 2
            self.stumps_.append((columns[best], cuts[best], votes))
            weights *= np.exp((1 - 2 * labels) * _vote(inputs, *self.stumps_[-1]))
            weights /= weights.sum()
        return self

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return (np.sum([_vote(inputs, *stump) for stump in self.stumps_], axis=0) > 0).astype(float)


def _vote(inputs: np.ndarray, column: int, cut: float, votes: np.ndarray) -> np.ndarray:
    return np.where(inputs[:, column] > cut, votes[1], votes[0])


def _levels_above_minimum(inputs: np.ndarray) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Which rows hold each value (values, rows), each value's column, and the cut just under it.

    Every stump of a round then comes from one sparse product, with nothing sorted again.
    """
    rows, counts, columns, cuts = [], [], [], []
    for j, column in enumerate(np.ascontiguousarray(inputs.T)):
        lowest = column.min()
        above = np.flatnonzero(column > lowest)
        values, held = np.unique(column[above].astype(float), return_counts=True)
        rows.append(above[column[above].argsort()])
        counts.append(held)
        columns.append(np.full(len(values), j))
        cuts.append((np.append(lowest, values)[:-1] + values) / 2)
    starts = np.append(0, np.concatenate(counts).cumsum())
    levels = sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate(rows), starts), shape=(len(starts) - 1, len(inputs))
    )
    return levels, np.concatenate(columns), np.concatenate(cuts)
