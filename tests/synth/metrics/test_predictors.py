import numpy as np
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeClassifier

from synth.metrics.adaboost import RealAdaBoost
from synth.metrics.features import Category, Number, encode
from synth.metrics.predictors import prepare
from synth.metrics.values import Reader


def test_adaboost_equals_the_textbook_loop_over_scikit_learn_stumps():
    rng = np.random.default_rng(0)
    inputs = rng.integers(0, 6, (1000, 4)).astype(np.float32)
    labels = (np.abs(inputs[:, 0] - 2) + inputs[:, 1] / 2 + rng.normal(0, 2, 1000) > 3) * 1.0
    total = np.zeros(1000)
    for _ in range(10):
        weights = np.exp((1 - 2 * labels) * total)
        stump = DecisionTreeClassifier(max_depth=1).fit(inputs, labels, weights)
        total += np.diff(stump.predict_log_proba(inputs))[:, 0] / 2
    assert (RealAdaBoost(10).fit(inputs, labels).predict(inputs) == (total > 0)).all()


def test_features_are_prepared_as_in_the_paper():
    table = pa.table({"wide": [0, 1, 1000], "narrow": [-1, 0, 1], "kind": ["a", "b", "a"]})
    wide, narrow, kind = (Reader.of(name, table[name]) for name in table.column_names)
    features = [Number.fit(wide, table), Number.fit(narrow, table), Category.fit(kind, table, 1)]
    expected = [[np.log(0.01), 0, 1, 0, 0], [0, 2.5, 0, 1, 0], [np.log(1000), 5, 1, 0, 0]]
    assert prepare(features, encode(features, table), 30) == pytest.approx(np.array(expected))
