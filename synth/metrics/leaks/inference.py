"""Attribute inference: guess a sensitive value from the synthetic row nearest in the rest."""

from collections.abc import Sequence

import numpy as np

from synth.metrics.features import Category, Feature, Matrices, to_points
from synth.metrics.figures import Figure
from synth.metrics.leaks.neighbours import nearest
from synth.metrics.noise import share_beside

MAX_VICTIMS = 1_000
MAX_POOL_CELLS = 2_000_000
TOLERANCE = 0.05
"""A number counts as guessed within this share of its value; a time, of the column's range."""


def inference(
    features: Sequence[Feature], matrices: Matrices, secret: int, is_time: bool
) -> Figure:
    """How often the guess is right for training rows, beside holdout rows.

    What holds for the holdout too is knowledge of the population. Only the excess is a leak.
    """
    feature, known = features[secret], [f for j, f in enumerate(features) if j != secret]
    synthetic = matrices.synthetic[: MAX_POOL_CELLS // len(features)]
    pool = to_points(known, np.delete(synthetic, secret, 1))

    def guessed(victims: np.ndarray) -> np.ndarray:
        _, found = nearest(to_points(known, np.delete(victims, secret, 1)), pool)
        guess, truth = synthetic[found[:, 0], secret], victims[:, secret]
        if isinstance(feature, Category):
            return guess == truth
        scale = np.ptp(feature.knots) if is_time else np.abs(truth)
        return (np.abs(guess - truth) <= TOLERANCE * scale) | (np.isnan(guess) & np.isnan(truth))

    return share_beside(
        guessed(matrices.train[:MAX_VICTIMS]), guessed(matrices.holdout[:MAX_VICTIMS])
    )
