"""Dependence between columns, from the joint shares of their bins."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from synth.columns.people import People
from synth.metrics.features import Feature, Matrices, to_bins
from synth.metrics.figures import Figure, PairScore
from synth.metrics.noise import lost_share

MAX_COLUMNS = 64
"""A wider table is cut into groups of neighbouring columns, and pairs are taken within each."""
MAX_ROWS = 20_000
MAX_CELLS = 1_500_000
STRONG = 0.4
"""A column is judged on its own if Cramer's V with some other column reaches this."""


@dataclass
class Dependence:
    pairs: list[PairScore] = field(default_factory=list)
    error: Figure | None = None
    lost: Figure | None = None
    lost_by_column: dict[str, Figure | None] = field(default_factory=dict)


class _Joint:
    """The joint shares of all pairs of bins in one table, as one (bins, bins) matrix."""

    def __init__(self, features: Sequence[Feature], matrix: np.ndarray) -> None:
        sizes = np.array([feature.bin_count for feature in features])
        self.starts = sizes.cumsum() - sizes
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.one_hot = np.zeros((len(matrix), sizes.sum()), dtype=np.float32)
        np.put_along_axis(self.one_hot, to_bins(features, matrix) + self.starts, 1, axis=1)
        self.shares = (self.one_hot.T @ self.one_hot).astype(float) / len(matrix)
        self.margins = self.shares.diagonal()
        self.covariance = self.shares - np.outer(self.margins, self.margins)

    def by_pair(self, cells: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.add.reduceat(cells, self.starts, 0), self.starts, 1)

    def association(self) -> np.ndarray:
        """Cramer's V of each pair of columns."""
        expected = np.outer(self.margins, self.margins)
        phi_squared = self.by_pair(self.covariance**2 / np.maximum(expected, 1e-12))
        freedom = np.add.reduceat((self.margins > 0).astype(int), self.starts) - 1
        return np.sqrt(phi_squared / np.minimum.outer(freedom, freedom).clip(1)).clip(0, 1)

    def agreement(self, train: "_Joint") -> np.ndarray:
        """(rows, columns), whose mean is the dot product of this covariance with train's.

        Its expectation is zero for a column that is independent of the rest, whatever its shares.
        """
        across = (train.covariance * (self.owners[:, None] != self.owners)).astype(np.float32)
        centred = self.one_hot - self.margins.astype(np.float32)
        return np.add.reduceat(centred * (centred @ across), self.starts, 1)


def dependence(features: Sequence[Feature], matrices: Matrices, people: People) -> Dependence:
    """`people` are those of the holdout's rows."""
    found, width = Dependence(), len(features)
    if width < 2:
        return found
    rows = min(MAX_ROWS, MAX_CELLS // width)
    people = None if people is None else people[:rows]
    real_errors, agreements = [], []
    for group in np.array_split(np.arange(width), -(-width // MAX_COLUMNS)):
        own = [features[j] for j in group]
        names = [feature.reader.name for feature in own]
        train, holdout, synthetic = (_Joint(own, matrix[:rows, group]) for matrix in matrices)
        found.pairs += _pair_scores(names, train, synthetic)
        real_errors += [pair.error for pair in _pair_scores(names, train, holdout)]
        real, kept = holdout.agreement(train), synthetic.agreement(train)
        agreements.append((real.sum(1), kept.sum(1)))
        strongest = (train.association() * (1 - np.eye(len(own)))).max(1)
        for j in np.flatnonzero(strongest >= STRONG):
            found.lost_by_column[names[j]] = lost_share(real[:, j], kept[:, j], people, width)
    errors = [pair.error for pair in found.pairs]
    found.error = Figure(value=float(np.mean(errors)), real=float(np.mean(real_errors)))
    real, kept = (np.sum(side, axis=0) for side in zip(*agreements, strict=True))
    found.lost = lost_share(real, kept, people, 1)
    return found


def _pair_scores(names: list[str], train: _Joint, other: _Joint) -> list[PairScore]:
    errors = train.by_pair(np.abs(train.shares - other.shares)) / 2
    association, real_association = other.association(), train.association()
    return [
        PairScore(
            left=names[i],
            right=names[j],
            error=errors[i, j],
            association=association[i, j],
            real_association=real_association[i, j],
        )
        for i, j in itertools.combinations(range(len(names)), 2)
    ]
