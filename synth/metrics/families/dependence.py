"""How much of a row's dependence on its parent, and on the row before it, is gone."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from synth.columns.people import count_holders
from synth.dataset.tables import looked_up
from synth.fitted.traits import Traits, rows_of, strength
from synth.fitting.context.real_rows import RealRows
from synth.metrics.figures import Figure

BINS = 8
# Pairs count from this squared Cramer's V on, and only with enough families to show it.
MIN_STRENGTH = 0.03
MIN_FAMILIES = 50

Pairs = list[tuple[np.ndarray, np.ndarray]]


def lost_in_time(three: Sequence[RealRows]) -> Figure | None:
    def pairs(rows: RealRows, with_times: bool) -> Pairs:
        later = np.flatnonzero(rows.places > 0)
        return [(own[later], own[later - 1]) for own in _binned(rows, rows.name, with_times)]

    return _worst(pairs, three, [rows.families[rows.places > 0] for rows in three])


def lost_across(three: Sequence[RealRows]) -> Figure | None:
    if not (owner := three[0].dataset.graph.owner(three[0].name)):
        return None

    def pairs(rows: RealRows, with_times: bool) -> Pairs:
        above = [looked_up(own, rows.owners, BINS) for own in _binned(rows, owner, with_times)]
        return list(product(_binned(rows, rows.name, with_times), above))

    return _worst(pairs, three, [rows.families for rows in three])


def _worst(
    pairs: Callable[[RealRows, bool], Pairs], three: Sequence[RealRows], families: list[np.ndarray]
) -> Figure | None:
    """With the times and without, since they depend so strongly as to hide the loss of the rest."""
    figures = (
        lost_of([pairs(rows, times) for rows in three], families, three[0].min_rows)
        for times in (True, False)
    )
    return max(filter(None, figures), key=lambda figure: figure.excess, default=None)


def _binned(rows: RealRows, name: str, with_times: bool) -> list[np.ndarray]:
    """Each learned column in at most BINS + 1 bins, which the training rows have set."""
    traits = Traits(rows.fitted_tables, {}, BINS, BINS).own(rows_of(rows, name))
    times = [c for c, scale in rows.fitted_tables[name].scales.items() if scale.is_instant]
    return [codes for column, codes in traits.items() if with_times or column not in times]


def lost_of(pairs: list[Pairs], families: list[np.ndarray], min_rows: int) -> Figure | None:
    """Of the pairs that are strong among the training and the held-out rows alike."""
    counts = [len(np.unique(own)) for own in families]
    if counts[0] < MIN_FAMILIES or not counts[1] or not pairs[0]:
        return None
    train, holdout, synthetic = (np.array([strength(*pair) for pair in own]) for own in pairs)
    # A family's rows rise and fall together, which makes unrelated columns seem related.
    strong = np.minimum(train, holdout) >= MIN_STRENGTH + BINS / counts[0]
    for at in np.flatnonzero(strong):
        left, right = pairs[0][at]
        train[at] = min(train[at], strength(_protected(left, right, families[0], min_rows), right))
    strong &= train > BINS / counts[0]  # Less is what unrelated columns show.
    if not strong.any():
        return None
    value, real = (
        1 - np.minimum(own, train)[strong].sum() / train[strong].sum()
        for own in (synthetic, holdout)
    )
    noise = 3 * math.sqrt(1 / counts[0] + 1 / max(counts[2], 1))
    return Figure(value=value, real=real, chance=min(real + noise, 0.9))


def _protected(left: np.ndarray, right: np.ndarray, families: np.ndarray, least: int) -> np.ndarray:
    """No model may repeat a pair that too few families have, so those rows get any other's code."""
    cells = (left + 1) * (right.max() + 2) + right + 1
    is_rare = (count_holders(cells, families)[cells] < least) & (left >= 0)
    return np.where(is_rare, np.random.default_rng(0).permutation(left), left)
