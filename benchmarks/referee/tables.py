"""Scores of one synthetic table. A fifth of the real rows are kept back as test rows.

shape       mean KS or total-variation distance of a column from the training rows, in %
pairs       mean total-variation distance of a pair of columns, at 10 bins each, in %
detection   AUC of boosted trees that tell synthetic rows from test rows
membership  AUC of telling training rows from test rows by the nearest synthetic row
utility     boosted trees trained on synthetic rows and scored on test rows: AUC, macro F1 or R²
real        the same, trained on the training rows
"""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import get_scorer

from referee.attacks import detection, membership
from referee.features import MAX_CATEGORIES, category_mask, encode, filled, is_category, matrix

BINS = 10
MAX_CLASSES = 10
MAX_DETECTION_ROWS = 20_000


def split(source: Path, folder: Path) -> None:
    table = pq.read_table(source)
    order = np.random.RandomState(0).permutation(len(table))
    folder.mkdir(parents=True, exist_ok=True)
    for side, rows in zip(("train", "test"), np.split(order, [len(table) * 4 // 5]), strict=True):
        pq.write_table(table.take(rows), folder / f"{side}.parquet")


def score(folder: Path, synthetic_file: Path, target: str | None = None) -> dict[str, float]:
    files = folder / "train.parquet", folder / "test.parquet", synthetic_file
    frames = [pd.read_parquet(file) for file in files]
    train, test, synthetic = (encode(frame, frames[0], MAX_CATEGORIES) for frame in frames)
    scores = {
        "shape": 100 * np.mean([column_distance(train[name], synthetic[name]) for name in train]),
        "pairs": 100 * pair_distance(train, synthetic),
        "detection": detection(test, synthetic, MAX_DETECTION_ROWS),
        "membership": membership(train, test, synthetic),
    }
    if target:
        metric = metric_for(train[target])
        scores["utility"] = utility(synthetic, test, target, metric)
        scores["real"] = utility(train, test, target, metric)
    return {name: round(float(value), 3) for name, value in scores.items()}


def total_variation(real: np.ndarray, synthetic: np.ndarray) -> float:
    shares = [pd.Series(codes).value_counts(normalize=True) for codes in (real, synthetic)]
    return shares[0].sub(shares[1], fill_value=0).abs().sum() / 2


def column_distance(real: pd.Series, synthetic: pd.Series) -> float:
    if is_category(real):
        return total_variation(filled(real), filled(synthetic))
    return ks_2samp(filled(real), filled(synthetic), method="asymp").statistic


def bins(column: pd.Series, real: pd.Series) -> np.ndarray:
    """Deciles or the ten commonest categories. One more bin has the nulls or the other ones."""
    if is_category(real):
        return np.minimum(column.cat.codes.to_numpy(int), BINS)
    edges = real.quantile(np.arange(1, BINS) / BINS).to_numpy()
    return np.where(column.isna(), BINS, edges.searchsorted(column))


def pair_distance(train: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    sides = [{name: bins(rows[name], train[name]) for name in train} for rows in (train, synthetic)]
    distances = [
        total_variation(*(side[first] * (BINS + 1) + side[second] for side in sides))
        for first, second in combinations(train, 2)
    ]
    return np.mean(distances)


def metric_for(target: pd.Series) -> str:
    if target.nunique() == 2:
        return "roc_auc"
    return "f1_macro" if is_category(target) or target.nunique() <= MAX_CLASSES else "r2"


def utility(rows: pd.DataFrame, test: pd.DataFrame, target: str, metric: str) -> float:
    def features_and_labels(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        labelled = frame[frame[target].notna()]
        return matrix(labelled.drop(columns=target)), labelled[target].to_numpy(float)

    kind = HistGradientBoostingRegressor if metric == "r2" else HistGradientBoostingClassifier
    trees = kind(
        categorical_features=category_mask(rows.drop(columns=target)),
        l2_regularization=1,
        early_stopping=False,
        random_state=0,
    )
    trees.fit(*features_and_labels(rows))
    return get_scorer(metric)(trees, *features_and_labels(test))
