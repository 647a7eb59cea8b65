"""Rows that equal a training row in every modelled column, counted over the whole tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synth.fitting.decisions import Decisions
from synth.metrics.figures import Figure
from synth.metrics.individuals import firsts
from synth.metrics.noise import most_by_chance, wilson
from synth.metrics.subsets import Tables
from synth.metrics.values import Reader

MIXER = np.uint64(0x100000001B3)
MOST_OVERLAP = 0.1


class Copies(NamedTuple):
    """`shares_rows` is whether the holdout repeats training rows more than a fresh one could."""

    exact: Figure
    unique: Figure
    shares_rows: bool


def copies(readers: Sequence[Reader], tables: Tables, decisions: Decisions) -> Copies:
    hashes = np.concatenate([_row_hashes(readers, table) for table in tables])
    distinct, kinds = np.unique(hashes, return_inverse=True)
    parts = np.split(kinds, np.cumsum([len(tables.train), len(tables.holdout)]))
    train, holdout, synthetic = (np.bincount(part, minlength=len(distinct)) for part in parts)
    share = synthetic[train > 0].sum() / len(tables.synthetic)
    repeats = int(holdout[train > 0].sum())
    exact = Figure(
        value=share,
        real=repeats / len(tables.holdout),
        interval=wilson(share, len(tables.synthetic)),
    )
    # A fresh row repeats a training row as often as a training row repeats another.
    twins = most_by_chance(train[train > 1].sum(), len(tables.holdout) / len(tables.train))
    shares_rows = repeats > twins + MOST_OVERLAP * max(0, len(tables.holdout) - twins)
    in_train, in_holdout = (
        np.bincount(kinds[firsts(kinds, table, decisions)], minlength=len(distinct))
        for kinds, table in zip(parts[:2], tables[:2], strict=True)
    )
    return Copies(exact, _unique_copies(in_train, in_holdout, synthetic), shares_rows)


def _row_hashes(readers: Sequence[Reader], table: pa.Table) -> np.ndarray:
    hashes = np.zeros(len(table), dtype=np.uint64)
    for reader in readers:
        hashes = hashes * MIXER + reader.hashes(table)
    return hashes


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
