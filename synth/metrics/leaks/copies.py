"""Rows that equal a training row in every modelled column, counted over the whole tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth.metrics.figures import Figure
from synth.metrics.individuals import Owned, firsts
from synth.metrics.noise import most_by_chance, wilson
from synth.metrics.values import Reader, row_hashes

MAX_OVERLAP = 0.1


class Copies(NamedTuple):
    """`shares_rows` is whether the holdout repeats training rows more than a fresh one could."""

    exact: Figure
    unique: Figure
    shares_rows: bool


class Kinds(NamedTuple):
    """For each distinct row: how often each table has it, and how many people in each real one."""

    rows: np.ndarray
    holders: np.ndarray


def count_kinds(readers: Sequence[Reader], owned: Owned) -> Kinds:
    hashes = np.concatenate([row_hashes(readers, table) for table in owned.tables])
    distinct, kinds = np.unique(hashes, return_inverse=True)
    train, holdout, synthetic = np.split(kinds, np.cumsum([len(t) for t in owned.tables[:2]]))
    held = train[firsts(train, owned.train)], holdout[firsts(holdout, owned.holdout)]
    counts = [
        np.bincount(own, minlength=len(distinct)) for own in (train, holdout, synthetic, *held)
    ]
    return Kinds(np.stack(counts[:3]), np.stack(counts[3:]))


def copies(kinds: Kinds) -> Copies:
    train, holdout, synthetic = kinds.rows
    train_rows, holdout_rows, rows = kinds.rows.sum(1)
    share, repeats = synthetic[train > 0].sum() / rows, holdout[train > 0].sum()
    exact = Figure(value=share, real=repeats / holdout_rows, interval=wilson(share, rows))
    # A fresh row repeats a training row as often as a training row repeats another.
    twins = most_by_chance(train[train > 1].sum(), holdout_rows / train_rows)
    shares_rows = bool(repeats > twins + MAX_OVERLAP * max(0, holdout_rows - twins))
    return Copies(exact, _unique_copies(kinds.holders[0], kinds.holders[1], synthetic), shares_rows)


def _unique_copies(train: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray) -> Figure:
    """Each argument counts one table's holders of every distinct kind of row.

    Natural duplicates say nothing of one person, so only kinds that one person holds count.
    Chance has two bounds, and the tighter applies. A fresh row meets a unique row as often as a
    real row has exactly one twin (Good-Turing), and it meets the holdout's as readily as train's.
    """
    real = train + holdout
    met = (real == 1) & (synthetic > 0)
    hits, holdout_hits = int(train[met].sum()), int(holdout[met].sum())
    to_holdout = train.sum() / holdout.sum()
    to_twins = 2 * synthetic.sum() * train.sum() / real.sum() ** 2
    bound = min(
        most_by_chance(holdout_hits, to_holdout, tests=2),
        most_by_chance(int((real == 2).sum()), to_twins, tests=2),
    )
    most = int(min(train.sum(), synthetic.sum()))
    return Figure(
        value=hits / most,
        real=min(1.0, holdout_hits * to_holdout / most),
        chance=min(1.0, bound / most),
        interval=wilson(hits / most, most),
    )
