"""Whether boosted trees can tell synthetic rows from real ones that the model never saw."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from synth.metrics.features import Category, Feature, Matrices
from synth.metrics.figures import Figure
from synth.metrics.noise import auc

MOST_ROWS = 10_000
MOST_CELLS = 500_000
MOST_TREE_LEVELS = 250


def for_trees(features: Sequence[Feature], matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix within what scikit-learn's boosted trees accept, and which columns are nominal."""
    nominal = np.array([isinstance(feature, Category) for feature in features])
    # Trees fail on a column that is all NaN, so a gap becomes a value below all others.
    filled = np.nan_to_num(matrix, nan=-1e300)
    return np.where(nominal, np.minimum(filled, MOST_TREE_LEVELS), filled), nominal


def detection(features: Sequence[Feature], matrices: Matrices, seed: int) -> Figure:
    rows = min(MOST_ROWS, MOST_CELLS // len(features), *map(len, matrices))
    synthetic, real = (
        _separation(features, matrix[:rows], matrices.holdout[:rows], seed)
        for matrix in (matrices.synthetic, matrices.train)
    )
    return synthetic.model_copy(update={"real": real.value})


def _separation(
    features: Sequence[Feature], rows: np.ndarray, holdout: np.ndarray, seed: int
) -> Figure:
    """Trained on two thirds of each side, and scored on the rest."""
    both, nominal = for_trees(features, np.vstack([rows, holdout]))
    is_ours = np.arange(len(both)) < len(rows)
    scored = np.arange(len(both)) % len(rows) % 3 == 0
    trees = HistGradientBoostingClassifier(
        max_iter=50,
        learning_rate=0.2,
        categorical_features=nominal,
        early_stopping=False,
        random_state=seed,
    ).fit(both[~scored], is_ours[~scored])
    scores = trees.decision_function(both[scored])
    return auc(scores[is_ours[scored]], scores[~is_ours[scored]])
