"""How much of a row's dependence on its parent, and on the row before it, is gone."""

import math
from collections.abc import Sequence

import numpy as np

from synth.context.tokens import LEVELS, level_token
from synth.dataset.tables import looked_up
from synth.fitting.context.real_rows import RealRows
from synth.metrics.figures import Figure

BINS = 8
MAX_COLUMNS = 20
# Pairs count from this squared Cramer's V on, and only with enough families to show it.
MIN_STRENGTH = 0.03
MIN_FAMILIES = 50

Pairs = list[tuple[np.ndarray, np.ndarray]]


def lost_in_time(three: Sequence[RealRows]) -> Figure | None:
    def pairs(rows: RealRows) -> Pairs:
        later = np.flatnonzero(rows.places > 0)
        return [(own[later], own[later - 1]) for own in _binned(rows, rows.name)]

    return _lost([pairs(rows) for rows in three], [r.families[r.places > 0] for r in three])


def lost_across(three: Sequence[RealRows]) -> Figure | None:
    if not (owner := three[0].dataset.graph.owner(three[0].name)):
        return None

    def pairs(rows: RealRows) -> Pairs:
        above = [looked_up(own, rows.owners, BINS) for own in _binned(rows, owner)]
        return [(own, other) for own in _binned(rows, rows.name) for other in above]

    return _lost([pairs(rows) for rows in three], [rows.families for rows in three])


def _binned(rows: RealRows, name: str) -> list[np.ndarray]:
    """Each learned column in at most BINS + 1 bins, which the training rows have set."""
    fitted, found = rows.fitted_tables[name], []
    columns = fitted.transformer.columns
    for column in [c for c in columns.formats if c not in columns.fakers][:MAX_COLUMNS]:
        own, support = rows.frames[name][column], fitted.support(column)
        if column in fitted.scales:
            found.append(level_token(own, support).codes * BINS // LEVELS)
        else:
            by_count = np.argsort(np.argsort(-support.counts, kind="stable"))
            found.append(looked_up(np.minimum(by_count, BINS), support.nearest_cells(own), BINS))
    return found


def _lost(pairs: list[Pairs], families: list[np.ndarray]) -> Figure | None:
    """Of the pairs that are strong among the training and the held-out rows alike."""
    counts = [len(np.unique(own)) for own in families]
    if counts[0] < MIN_FAMILIES or not counts[1] or not pairs[0]:
        return None
    train, holdout, synthetic = (np.array([_strength(*pair) for pair in own]) for own in pairs)
    # A family's rows rise and fall together, which makes unrelated columns seem related.
    strong = np.minimum(train, holdout) >= MIN_STRENGTH + BINS / counts[0]
    if not strong.any():
        return None
    value, real = (
        1 - np.minimum(own, train)[strong].sum() / train[strong].sum()
        for own in (synthetic, holdout)
    )
    noise = 3 * math.sqrt(1 / counts[0] + 1 / max(counts[2], 1))
    return Figure(value=value, real=real, chance=min(real + noise, 0.9))


def _strength(left: np.ndarray, right: np.ndarray) -> float:
    """Cramer's V squared, less what chance gives."""
    table = np.bincount(left * (BINS + 1) + right, minlength=(BINS + 1) ** 2).reshape(BINS + 1, -1)
    table = table[table.any(1)][:, table.any(0)]
    if min(table.shape) < 2:
        return 0.0
    phi = (table**2 / np.outer(table.sum(1), table.sum(0))).sum() - 1
    by_chance = (table.shape[0] - 1) * (table.shape[1] - 1) / len(left)
    return max(float(phi - by_chance), 0.0) / (min(table.shape) - 1)
