"""The two scores that tables and families share. Each is an AUC, and 0.5 is best."""

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import pairwise_distances_argmin_min

from referee.features import category_mask, filled, is_category, matrix

FOLDS = 3
MAX_MEMBERSHIP_ROWS = 3_000
MAX_ONE_HOT = 50


def auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    wins = mannwhitneyu(positives, negatives, method="asymptotic").statistic
    return float(wins / (len(positives) * len(negatives)))


def detection(test: pd.DataFrame, synthetic: pd.DataFrame, max_rows: int) -> float:
    """How well boosted trees tell synthetic rows from as many real ones, out of fold."""
    count, rng = min(len(test), len(synthetic), max_rows), np.random.default_rng(0)
    rows = np.vstack([rng.permutation(matrix(side))[:count] for side in (test, synthetic)])
    is_synthetic = np.arange(2 * count) >= count
    folds = np.arange(2 * count) % count % FOLDS
    chances = np.empty(2 * count)
    for fold in range(FOLDS):
        held = folds == fold
        trees = HistGradientBoostingClassifier(
            categorical_features=category_mask(test), random_state=0
        )
        trees.fit(rows[~held], is_synthetic[~held])
        chances[held] = trees.predict_proba(rows[held])[:, 1]
    return auc(chances[is_synthetic], chances[~is_synthetic])


def membership(train: pd.DataFrame, test: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """How often a test row is further from its nearest synthetic row than a training row is."""
    count = min(len(train), len(test), MAX_MEMBERSHIP_ROWS)
    released = _points(synthetic, train)
    distances = [
        pairwise_distances_argmin_min(_points(side.sample(count, random_state=0), train), released)
        for side in (test, train)
    ]
    # Rounding makes ties of distances that differ only by floating-point error.
    return auc(*(nearest.round(6) for _, nearest in distances))


def _points(rows: pd.DataFrame, train: pd.DataFrame) -> np.ndarray:
    """A number is its quantile in `train`, and a category is one-hot with a height of a half."""
    axes = []
    for name, real in train.items():
        if is_category(real):
            width = min(len(real.cat.categories), MAX_ONE_HOT)
            codes = np.minimum(rows[name].cat.codes.to_numpy(), width - 1)
            axes.append(0.5 * (codes[:, None] == np.arange(width)))
        else:
            axes.append(np.sort(filled(real)).searchsorted(filled(rows[name])) / len(real))
    return np.column_stack(axes)
