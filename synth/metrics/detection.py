"""Whether boosted trees can tell synthetic rows from real ones that the model never saw."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from synth.columns.people import People
from synth.metrics.features import Category, Feature, Matrices
from synth.metrics.figures import Figure
from synth.metrics.individuals import Owned
from synth.metrics.noise import auc

MAX_ROWS = 10_000
MAX_CELLS = 500_000
MAX_TREE_LEVELS = 250


def for_trees(features: Sequence[Feature], matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix within what scikit-learn's boosted trees accept, and which columns are nominal."""
    nominal = np.array([isinstance(feature, Category) for feature in features])
    # Trees fail on a column that is all NaN, so a gap becomes a value below all others.
    filled = np.nan_to_num(matrix, nan=-1e300)
    return np.where(nominal, np.minimum(filled, MAX_TREE_LEVELS), filled), nominal


def detection(features: Sequence[Feature], matrices: Matrices, owned: Owned, seed: int) -> Figure:
    """`owned` tells whose the rows of the real matrices are."""

    def told(matrix: np.ndarray, people: People) -> Figure:
        rows = min(MAX_ROWS, MAX_CELLS // len(features), len(matrix), *map(len, matrices[:2]))
        holdout = _Side.of(matrices.holdout[:rows], owned.holdout)
        return _separation(features, _Side.of(matrix[:rows], people), holdout, seed)

    real = told(matrices.train, owned.train).value
    return told(matrices.synthetic, None).model_copy(update={"real": real})


class _Side(NamedTuple):
    rows: np.ndarray
    is_scored: np.ndarray
    rows_each: float

    @classmethod
    def of(cls, rows: np.ndarray, people: People) -> Self:
        """A third of the people are scored. Trees that knew their other rows would know them."""
        if people is None or len(np.unique(people[: len(rows)])) < 3:
            people = np.arange(len(rows))
        _, own, counts = np.unique(people[: len(rows)], return_inverse=True, return_counts=True)
        return cls(rows, own % 3 == 0, len(rows) / len(counts))


def _separation(features: Sequence[Feature], ours: _Side, holdout: _Side, seed: int) -> Figure:
    both, nominal = for_trees(features, np.vstack([ours.rows, holdout.rows]))
    is_ours = np.arange(len(both)) < len(ours.rows)
    scored = np.concatenate([ours.is_scored, holdout.is_scored])
    trees = HistGradientBoostingClassifier(
        max_iter=50,
        learning_rate=0.2,
        categorical_features=nominal,
        early_stopping=False,
        random_state=seed,
    ).fit(both[~scored], is_ours[~scored])
    scores = trees.decision_function(both[scored])
    return auc(scores[is_ours[scored]], scores[~is_ours[scored]], holdout.rows_each)
