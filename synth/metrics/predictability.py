"""How well the other columns together predict each column, in real and in synthetic rows.

The predictor is train's table of the column's shares, for each combination of the few columns that
tell most of it. Its skill on other rows is the covariance of those shares with the rows' values:
zero if the column is shuffled, and half of the holdout's if half of its rows are.
"""

from collections.abc import Sequence

import numpy as np

from synth.metrics.determinants import MAX_ROWS as MAX_SEARCHED_ROWS
from synth.metrics.determinants import best_keys
from synth.metrics.features import BINS, Category, Feature, Matrices
from synth.metrics.figures import Figure
from synth.metrics.individuals import Owned
from synth.metrics.noise import lost_share

MAX_COLUMNS = 128
"""A wider table is cut into groups of neighbouring columns, which share the work."""
MAX_WORK = 1_000_000_000
MAX_ROWS = 20_000
MAX_LEVELS = 128
ROWS_A_CELL = 8
"""Numbers get so many bins that each combination of three holds about this many rows."""
DECIDED = 0.75
"""A loss is measured against at least this share of the column's variance, so that a faint link
which is gone counts for less than a rule which is."""


def lost_predictability(
    features: Sequence[Feature], matrices: Matrices, owned: Owned
) -> list[Figure | None]:
    """For each feature, the share of the skill that is gone. `owned` tells whose the rows are."""
    width, figures = len(features), []
    train, holdout = (None if p is None else p[:MAX_ROWS] for p in (owned.train, owned.holdout))
    ends = np.cumsum([len(matrix[:MAX_ROWS]) for matrix in matrices[:2]])
    groups = np.array_split(np.arange(width), -(-width // MAX_COLUMNS))
    for group in groups:
        columns = (np.concatenate([matrix[:MAX_ROWS, j] for matrix in matrices]) for j in group)
        views = [_views(features[j], own, ends[0]) for j, own in zip(group, columns, strict=True)]
        keys = np.stack([view for own in views for view in own], 1)
        owners = np.repeat(np.arange(len(views)), [len(own) for own in views])
        targets = np.stack([own[0] for own in views], 1)
        work = MAX_WORK // len(groups)
        found = best_keys(keys[: ends[0]], owners, targets[: ends[0]], train, work)
        for j, best, target in zip(group, found, targets.T, strict=True):
            likeness = _likeness(features[j], int(target.max()) + 1)
            real, kept = _skills(keys[:, list(best)], target, likeness, ends)
            figures.append(lost_share(real, kept, holdout, width, DECIDED))
    return figures


def _views(feature: Feature, values: np.ndarray, train_rows: int) -> list[np.ndarray]:
    """A column as small codes, given train's values first. A number comes in bins, and also value
    by value if it has few, since bins hide what depends on an hour or on a remainder."""
    if isinstance(feature, Category):
        return [np.minimum(values, MAX_LEVELS).astype(np.uint8)]
    train = values[:train_rows]
    known = np.sort(train[~np.isnan(train)])
    levels, edges = np.unique(known), []
    if len(levels) > BINS:
        bins = max(3, round((min(train_rows, MAX_SEARCHED_ROWS) / ROWS_A_CELL) ** (1 / 3)))
        edges.append(np.unique(known[np.arange(1, bins) * len(known) // bins]))
    if len(levels) <= MAX_LEVELS:
        edges.append(levels[:-1])
    return [(np.searchsorted(own, values) + np.isnan(values)).astype(np.uint8) for own in edges]


def _likeness(feature: Feature, size: int) -> np.ndarray:
    """What a prediction of one code earns where another is true. On average a predictor then earns
    Goodman and Kruskal's tau for a category, and for a number the R2 of its bins' ranks."""
    return np.eye(size) if isinstance(feature, Category) else np.outer(range(size), range(size))


def _skills(
    keys: np.ndarray, target: np.ndarray, likeness: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The skill on each row of the holdout and on each synthetic one, as a share of the variance.

    `keys` and `target` hold the rows of the three tables, which part at `ends`.
    """
    cells = np.unique(keys @ 256 ** np.arange(keys.shape[1]), return_inverse=True)[1]
    train, holdout, synthetic = zip(np.split(cells, ends), np.split(target, ends), strict=True)
    counts = np.zeros((cells.max() + 1, len(likeness)))
    np.add.at(counts, train, 1)
    shares, sizes = counts.sum(0) / ends[0], counts.sum(1, keepdims=True)
    variance = shares @ likeness.diagonal() - shares @ likeness @ shares
    earned = (counts - sizes * shares) / sizes.clip(1) @ likeness / max(variance, 1e-9)
    return _centred(earned, *holdout), _centred(earned, *synthetic)


def _centred(earned: np.ndarray, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's `earned[cell, value]`, centred on these rows' own shares, so that a column which
    is independent of the cells scores zero whatever its shape."""
    of_cells = np.bincount(cells, minlength=earned.shape[0]) / len(cells)
    of_values = np.bincount(values, minlength=earned.shape[1]) / len(values)
    by_cell, by_value = earned @ of_values, of_cells @ earned
    return earned[cells, values] - by_cell[cells] - by_value[values] + by_value @ of_values
