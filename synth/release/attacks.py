"""Scores of real rows that are high where the first of two synthetic tables fits them better.

Neither needs a model, so they see the detail that a smooth model of those tables passes over.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.metrics.leaks.neighbours import nearest
from synth.parsing import arrow

NEIGHBOURS = 2
CATEGORY_AXES = 16
MIN_DISTANCE = 1e-3


class _Pooled(NamedTuple):
    """A column of both samples and then the real rows, as codes from 0 that keep any order."""

    codes: np.ndarray
    is_ordered: bool


def crowding(samples: Sequence[pa.Table], rows: pa.Table) -> np.ndarray:
    """Column by column: whose rows hold the same value, or else the values next to it?"""
    scores, size = np.zeros(len(rows)), len(samples[0])
    for codes, is_ordered in _pooled(samples, rows):
        order, own = np.argsort(codes[: 2 * size]), codes[2 * size :]
        first, past = np.searchsorted(codes[order], [own, own + 1])
        reach = NEIGHBOURS * ((first == past) & is_ordered)
        first, past = np.maximum(first - reach, 0), np.minimum(past + reach, 2 * size)
        running = np.append(0, np.cumsum(order < size))
        ours = running[past] - running[first]
        scores += np.log((ours + 1) / (past - first - ours + 1))
    return scores


def nearness(samples: Sequence[pa.Table], rows: pa.Table) -> np.ndarray:
    """Row by row: how much nearer is the nearest row of the first sample?"""
    rng, size = np.random.default_rng(0), len(samples[0])
    points = np.hstack([_points(column, rng) for column in _pooled(samples, rows)])
    *pools, own = np.split(points, [size, 2 * size])
    ours, theirs = (nearest(own, pool)[0][:, 0] + MIN_DISTANCE for pool in pools)
    return np.log(theirs / ours)


def _pooled(samples: Sequence[pa.Table], rows: pa.Table) -> list[_Pooled]:
    tables = (*samples, rows)
    return [
        _coded(pa.chunked_array([arrow.plain(table[name]) for table in tables]))
        for name in rows.column_names
    ]


def _coded(column: pa.ChunkedArray) -> _Pooled:
    if not (arrow.is_number(column.type) or arrow.is_time(column.type)):
        return _Pooled(arrow.codes(column) + 1, is_ordered=False)
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    return _Pooled(pc.rank(column, tiebreaker="dense").to_numpy().astype(int) - 1, is_ordered=True)


def _points(column: _Pooled, rng: np.random.Generator) -> np.ndarray:
    """A number lies at its rank in [0, 1], and two categories about 0.7 apart."""
    counts = np.bincount(column.codes)
    if column.is_ordered:
        places = ((np.cumsum(counts) - counts / 2) / counts.sum())[:, None]
    elif len(counts) <= CATEGORY_AXES:
        places = np.eye(len(counts)) / 2
    else:
        places = rng.choice([-0.5, 0.5], (len(counts), CATEGORY_AXES)) / CATEGORY_AXES**0.5
    return places.astype(np.float32)[column.codes]
