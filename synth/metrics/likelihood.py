"""Likelihood fitness of a table that has no oracle: a Chow-Liu density stands in for one."""

from collections.abc import Sequence

import numpy as np

from synth.chow_liu import ROOT, chow_liu_edges, joint_counts
from synth.metrics.features import Feature, Matrices, to_bins
from synth.metrics.figures import Figure, Likelihood

PSEUDO_COUNT = 0.5


class TreeDensity:
    """p(row) = the product of p(bin | the parent's bin), smoothed so that no row is impossible."""

    def __init__(self, bins: np.ndarray, sizes: Sequence[int]) -> None:
        self._edges = chow_liu_edges(bins)
        self._tables = []
        for column, parent in self._edges:
            shape = (1 if parent == ROOT else sizes[parent], sizes[column])
            counts = joint_counts(_given(bins, parent), bins[:, column], shape) + PSEUDO_COUNT
            self._tables.append(np.log(counts / counts.sum(1, keepdims=True)))

    def mean_log_likelihood(self, bins: np.ndarray) -> float:
        return sum(
            float(table[_given(bins, parent), bins[:, column]].mean())
            for (column, parent), table in zip(self._edges, self._tables, strict=True)
        )


def _given(bins: np.ndarray, parent: int) -> np.ndarray:
    return np.zeros(len(bins), dtype=np.int64) if parent == ROOT else bins[:, parent]


def likelihood(features: Sequence[Feature], matrices: Matrices) -> Likelihood:
    """Lsyn: synthetic rows under train's density. Ltest: the holdout under the synthetic rows'."""
    train, holdout, synthetic = (to_bins(features, matrix) for matrix in matrices)
    sizes = [feature.bin_count for feature in features]
    of_train, of_synthetic = TreeDensity(train, sizes), TreeDensity(synthetic, sizes)
    real = of_train.mean_log_likelihood(holdout)
    return Likelihood(
        lsyn=Figure(value=of_train.mean_log_likelihood(synthetic), real=real),
        ltest=Figure(value=of_synthetic.mean_log_likelihood(holdout), real=real),
    )
