"""The OCT-GAN paper's clustering score."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from synth.metrics.predictors import quiet_fits


def clustering(rows: np.ndarray, real: np.ndarray, classes: int, most: int, seed: int) -> float:
    """The silhouette of `real` under the k-means centroids of `rows`.

    K is 1, 2 or 3 times `classes`, whichever gives `rows` the best silhouette. A silhouette
    reads every pair of rows, so each is taken over at most `most` of them.
    """

    def silhouette(points: np.ndarray, means: KMeans) -> float:
        points = points[np.random.default_rng(seed).permutation(len(points))[:most]]
        labels = means.predict(points)
        if not 1 < len(np.unique(labels)) < len(points):
            return 0.0
        return float(silhouette_score(points, labels))

    with quiet_fits():
        fits = [
            KMeans(min(times * classes, len(rows)), n_init=1, random_state=seed).fit(rows)
            for times in (1, 2, 3)
        ]
    return silhouette(real, max(fits, key=lambda means: silhouette(rows, means)))
