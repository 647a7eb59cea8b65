"""Machine-learning efficacy and clustering, by the papers' protocol."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.benchmark.protocols import Protocol, log_shares
from synth.metrics.clustering import clustering
from synth.metrics.features import Category, Feature, Number, encode
from synth.metrics.predictors import fit_predict, measure, prepare
from synth.metrics.values import Reader
from synth.parsing import arrow
from synth.seeds import derive_rng

MAX_ROWS = 50_000
CLUSTERED_ROWS = 10_000
SILHOUETTE_ROWS = 3_000
MAX_LEVELS = 1_000


def paper_efficacy(
    protocol: Protocol, train: pa.Table, test: pa.Table, rows: pa.Table, seed: int
) -> dict[str, float]:
    """Train the protocol's models on `rows`, and score them on `test`."""
    names = [name for name in train.column_names if name != protocol.target]
    features = [_feature(name, train, name in protocol.codes) for name in names]
    classes = Category.fit(Reader.of(protocol.target, train[protocol.target]), train, min_rows=1)

    def examples(table: pa.Table, most: int) -> tuple[np.ndarray, np.ndarray]:
        table = table.take(derive_rng(seed, "cut").permutation(len(table))[:most])
        inputs = prepare(features, encode(features, table), MAX_LEVELS)
        if protocol.metric == "r2":
            return inputs, log_shares(table[protocol.target].to_numpy())
        return inputs, classes.encode(table)

    (inputs, labels), (test_inputs, truth) = examples(rows, MAX_ROWS), examples(test, MAX_ROWS)
    scores = {
        f"models/{name}": measure(
            protocol.metric, truth, fit_predict(model, inputs, labels, test_inputs)
        )
        for name, model in protocol.models(seed).items()
    }
    scores[protocol.metric] = float(np.mean(list(scores.values())))
    real = np.vstack([examples(train, SILHOUETTE_ROWS)[0], test_inputs[:SILHOUETTE_ROWS]])
    # A number has no classes, so it counts as high or low.
    count = 2 if protocol.metric == "r2" else len(classes.levels)
    scores["clustering"] = clustering(inputs[:CLUSTERED_ROWS], real, count, SILHOUETTE_ROWS, seed)
    return scores


def _feature(name: str, train: pa.Table, is_code: bool) -> Feature:
    reader = Reader.of(name, train[name])
    if is_code or arrow.is_text(reader.type) or len(pc.unique(train[name])) <= 2:
        return Category.fit(reader, train, min_rows=1)
    return Number.fit(reader, train)
