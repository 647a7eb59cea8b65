"""One person's record that repeats in the source, and so looks common to a model."""

from collections.abc import Iterator, Sequence

import numpy as np

from synth.metrics.figures import Figure, GroupScore
from synth.metrics.individuals import Owned
from synth.metrics.leaks.copies import Kinds, count_kinds
from synth.metrics.noise import FALSE_ALARM, LEARNED_ODDS, most_by_chance
from synth.metrics.values import Reader

IDENTIFYING = 0.9
"""Columns identify if this share of people hold values in them that nobody else does."""
FIXED = 0.95
"""A column describes a person if this share of their further rows agree in it."""


def repeated_records(readers: Sequence[Reader], owned: Owned, kinds: Kinds) -> Iterator[GroupScore]:
    """`kinds` are of whole rows. Where people are known, what is fixed for each is tried too."""
    names = [reader.name for reader in readers]
    if owned.train is None:
        yield GroupScore(columns=names, figure=one_sided_repeats(kinds.rows))
        return
    if figure := _repeats_of_one_person(kinds):
        yield GroupScore(columns=names, figure=figure)
    fixed = [r for r in readers if _is_fixed(r.hashes(owned.tables.train), owned.train)]
    if 0 < len(fixed) < len(readers) and (
        figure := _repeats_of_one_person(count_kinds(fixed, owned))
    ):
        yield GroupScore(columns=[reader.name for reader in fixed], figure=figure)


def one_sided_repeats(counts: np.ndarray) -> Figure:
    """The share of synthetic rows of a kind that repeats in train and is absent from the holdout.

    `counts` are (tables, kinds). What many people share falls on both sides of the split: all m
    of its rows go to train with chance share ** m. What one person repeats always does.
    """
    train, holdout, synthetic = counts
    real = train + holdout
    met = (real > 1) & (synthetic > 0)
    rows = np.minimum(synthetic, real)[met]
    log_odds = real[met] * np.log(train.sum() / real.sum())
    total = max(1, synthetic.sum())
    bound = _chernoff_bound(rows, log_odds) if met.any() else 0
    return Figure(
        value=rows[holdout[met] == 0].sum() / total,
        real=float(rows @ np.exp(log_odds)) / total,
        chance=min(1.0, LEARNED_ODDS * bound / total),
    )


def _chernoff_bound(weights: np.ndarray, log_chances: np.ndarray) -> float:
    """The most that a sum reaches by chance, if each weight is in it with its own chance."""
    pairs, counts = np.unique(np.stack([weights, log_chances]), axis=1, return_counts=True)
    tilts = np.geomspace(1e-4, 4, 40)
    with np.errstate(divide="ignore"):
        absent = np.log1p(-np.exp(pairs[1]))
    log_moments = np.logaddexp(absent, pairs[1] + np.outer(tilts, pairs[0])) @ counts
    return float(((log_moments - np.log(FALSE_ALARM)) / tilts).min())


def _repeats_of_one_person(kinds: Kinds) -> Figure | None:
    """The share of synthetic rows that repeat a record which one person alone has, and repeats."""
    holders = kinds.holders.sum(0)
    if np.count_nonzero(holders == 1) < IDENTIFYING * holders.sum():
        return None
    synthetic = kinds.rows[2]
    # One meeting may be an accident, which the count of copied rows judges.
    train, holdout = (
        int((np.minimum(rows, synthetic)[holders == 1] - 1).clip(0).sum())
        for rows in kinds.rows[:2]
    )
    ratio, total = kinds.holders[0].sum() / kinds.holders[1].sum(), synthetic.sum()
    return Figure(
        value=train / total,
        real=min(1.0, holdout * ratio / total),
        chance=min(1.0, most_by_chance(holdout, LEARNED_ODDS * ratio) / total),
    )


def _is_fixed(hashes: np.ndarray, people: np.ndarray) -> bool:
    one_of_each = np.zeros(people.max() + 1, hashes.dtype)
    one_of_each[people] = hashes
    further = len(people) - np.count_nonzero(np.bincount(people))
    return bool(np.count_nonzero(hashes != one_of_each[people]) <= (1 - FIXED) * further)
