"""Machine-learning efficacy: train on synthetic rows, score on the holdout."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score

from synth.dataset.tables import reordered
from synth.metrics import predictors
from synth.metrics.clustering import clustering
from synth.metrics.detection import for_trees
from synth.metrics.features import Feature, encode
from synth.metrics.figures import Efficacy, Figure
from synth.metrics.subsets import Tables, keep_rare_classes
from synth.metrics.target import Target
from synth.seeds import derive_rng

MAX_ROWS = 6_000
MAX_TEST_ROWS = 10_000
MAX_CELLS = 400_000
MAX_LEVELS = 30
SILHOUETTE_ROWS = 1_000
PAPER_MODELS = {
    "f1": predictors.binary_models,
    "macro_f1": predictors.multiclass_models,
    "r2": predictors.regression_models,
}


class _Examples(NamedTuple):
    prepared: np.ndarray
    for_trees: np.ndarray
    nominal: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def efficacy(
    target: Target, features: Sequence[Feature], tables: Tables, seed: int
) -> Efficacy | None:
    """None if one of the tables has no row with a usable target."""
    inputs = [feature for feature in features if feature.reader.name != target.reader.name]
    most = min(MAX_ROWS, MAX_CELLS // len(inputs))
    train, test, synthetic = (
        _examples(target, inputs, table, rows, seed)
        for table, rows in zip(tables, (most, MAX_TEST_ROWS, most), strict=True)
    )
    if train is None or test is None or synthetic is None:
        return None
    ours, real = (_scores(target, rows, train, test, seed) for rows in (synthetic, train))
    figures = {name: Figure(value=ours[name], real=real[name]) for name in ours}
    auc, clusters = figures.pop("auc", None), figures.pop("clustering", None)
    means = [float(np.mean([side[name] for name in figures])) for side in (ours, real)]
    return Efficacy(
        target=target.reader.name,
        metric=target.metric,
        mean=Figure(value=means[0], real=means[1]),
        models=figures,
        auc=auc,
        clustering=clusters,
    )


def _examples(
    target: Target, inputs: Sequence[Feature], table: pa.Table, most: int, seed: int
) -> _Examples | None:
    labels = target.labels(table)
    usable = np.flatnonzero(~np.isnan(labels))
    if len(usable) < 2:
        return None
    strata = np.zeros(len(usable)) if target.classes is None else labels[usable]
    chosen, weights = keep_rare_classes(strata.astype(int), most, derive_rng(seed, "efficacy"))
    matrix = encode(inputs, reordered(table, usable[chosen]))
    prepared = predictors.prepare(inputs, matrix, MAX_LEVELS)
    return _Examples(prepared, *for_trees(inputs, matrix), labels[usable[chosen]], weights)


def _scores(
    target: Target, rows: _Examples, train: _Examples, test: _Examples, seed: int
) -> dict[str, float]:
    labels, truth = rows.labels, test.labels
    if target.classes is None:
        # R2 is unchanged, and the MLP can reach the target's scale in its few iterations.
        labels, truth = (
            (y - train.labels.mean()) / (train.labels.std() or 1) for y in (labels, truth)
        )
    kind = HistGradientBoostingClassifier if target.classes else HistGradientBoostingRegressor
    trees = kind(
        max_iter=50 if target.metric != "macro_f1" else 20,
        learning_rate=0.15,
        l2_regularization=1,
        categorical_features=rows.nominal,
        early_stopping=False,
        random_state=seed,
    )
    predictions = {
        name: predictors.fit_predict(model, rows.prepared, labels, test.prepared)
        for name, model in PAPER_MODELS[target.metric](seed).items()
    }
    predictions["boosted"] = predictors.fit_predict(trees, rows.for_trees, labels, test.for_trees)
    scores = {
        name: predictors.measure(target.metric, truth, predicted, test.weights)
        for name, predicted in predictions.items()
    }
    if target.metric == "f1" and len(np.unique(truth)) == 2:
        fitted = hasattr(trees, "classes_")
        odds = trees.decision_function(test.for_trees) if fitted else predictions["boosted"]
        scores["auc"] = float(roc_auc_score(truth, odds))
    if target.classes is not None:
        real = np.vstack([train.prepared, test.prepared])
        classes = len(target.classes)
        scores["clustering"] = clustering(rows.prepared, real, classes, SILHOUETTE_ROWS, seed)
    return scores
