"""The CTGAN paper's predictive models, and its preparation of their inputs."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier

from synth.metrics.adaboost import RealAdaBoost
from synth.metrics.features import Category, Feature

Metric = Literal["f1", "macro_f1", "r2"]
ITERATIONS = 50


def binary_models(seed: int) -> dict[str, BaseEstimator]:
    """The models for Adult."""
    return {
        "tree": DecisionTreeClassifier(max_depth=15, class_weight="balanced", random_state=seed),
        "adaboost": RealAdaBoost(),
        "logistic": LogisticRegression(class_weight="balanced", max_iter=ITERATIONS),
        "mlp": MLPClassifier((50,), max_iter=ITERATIONS, random_state=seed),
    }


def multiclass_models(seed: int) -> dict[str, BaseEstimator]:
    return {
        "tree": DecisionTreeClassifier(max_depth=30, class_weight="balanced", random_state=seed),
        "mlp": MLPClassifier((100,), max_iter=ITERATIONS, random_state=seed),
    }


def regression_models(seed: int) -> dict[str, BaseEstimator]:
    return {
        "linear": LinearRegression(),
        "mlp": MLPRegressor(hidden_layer_sizes=(100,), max_iter=ITERATIONS, random_state=seed),
    }


def prepare(features: Sequence[Feature], matrix: np.ndarray, most_levels: int) -> np.ndarray:
    """Categories one-hot; wide non-negative numbers as logarithms; other numbers in [0, 5]."""
    parts = []
    for feature, column in zip(features, matrix.T, strict=True):
        if isinstance(feature, Category):
            width = min(feature.size, most_levels)
            parts.append(np.minimum(column, width - 1)[:, None] == np.arange(width))
            continue
        low, high = feature.knots[0], feature.knots[-1]
        filled = np.nan_to_num(column, nan=np.median(feature.knots))
        if low >= 0 and high >= 1000:
            parts.append(np.log(np.maximum(filled, 0.01))[:, None])
        else:
            scaled = (filled / 2 - low / 2) / ((high / 2 - low / 2) or 1) * 5
            parts.append(scaled.clip(-1e6, 1e6)[:, None])
        if feature.has_gaps:
            parts.append(np.isnan(column)[:, None])
    return np.hstack(parts, dtype=np.float32)


def fit_predict(
    model: BaseEstimator, inputs: np.ndarray, labels: np.ndarray, test_inputs: np.ndarray
) -> np.ndarray:
    """Rows that hold one label, or inputs that never vary, teach a model a constant."""
    if (labels == labels[0]).all() or (inputs == inputs[0]).all():
        values, counts = np.unique(labels, return_counts=True)
        return np.full(len(test_inputs), values[counts.argmax()])
    with quiet_fits():
        return model.fit(inputs, labels).predict(test_inputs)


@contextmanager
def quiet_fits() -> Iterator[None]:
    """The protocol stops the models early, rare classes may have a row or two, and collapsed
    rows hold fewer distinct points than there are clusters or terms."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def measure(
    metric: Metric, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """F1 is of label 1, which is the rarer class since labels are ranks by frequency."""
    if metric == "r2":
        return float(r2_score(truth, predicted, sample_weight=weights))
    labels = [1] if metric == "f1" else np.unique(truth)
    return float(
        f1_score(
            truth, predicted, labels=labels, average="macro", sample_weight=weights, zero_division=0
        )
    )
