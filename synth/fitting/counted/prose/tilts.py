"""Find the columns that tell most of a text's words, and by how much they tilt each."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from synth.columns.people import Threshold, ValueCounts
from synth.columns.writers import Writers, min_writers
from synth.fakers.prose.tilts import Bands, Tilt, Tilts, as_floats, rounded
from synth.fitting.counted.prose.corpus import Corpus
from synth.parsing import arrow

MAX_TRAITS, MAX_LEVELS, MAX_CENTRES = 6, 100, 8
MIN_SIGMAS = 3.0
# Words come in phrases, so their counts vary this much more than independent draws do.
_BURSTS = 1.25
_SWEEPS, _PRIOR = 2, 1.0


class Trait(NamedTuple):
    bands: np.ndarray
    size: int


def find_bands(name: str, column: pa.ChunkedArray, threshold: Threshold) -> Bands:
    """A centre is a common value, or the mean of several people's."""
    least, people = min_writers(threshold.min_rows), threshold.people
    tally = ValueCounts.of(pa.chunked_array([arrow.plain(column)]), people)
    commonest = np.argsort(-tally.holders, kind="stable")[:MAX_LEVELS]
    common = tally.values.take(commonest[tally.holders[commonest] >= least])
    if arrow.is_text(column.type):
        return Bands(column=name, levels=common.sort().to_pylist())
    if len(common) <= 2 * MAX_CENTRES and tally.rare_share(least) < 0.1:
        centres = as_floats(common)
        return Bands(column=name, centres=np.sort(centres[np.isfinite(centres)]).tolist())
    numbers = as_floats(arrow.plain(column))
    numbers = numbers if people is None else numbers[np.unique(people, return_index=True)[1]]
    numbers = np.sort(numbers[np.isfinite(numbers)])
    count = min(MAX_CENTRES, len(numbers) // (4 * least))
    middles = (np.arange(count) * 2 + 1) * len(numbers) // (2 * count or 1)
    means = np.unique([numbers[at - least : at + least].mean() for at in middles])
    return Bands(column=name, centres=means[np.isfinite(means)].tolist())


def telling_bands(corpus: Corpus, columns: Iterable[tuple[Bands, pa.Array]]) -> list[Bands]:
    """The few that tell most of a text's words, the best first. Each comes with its texts' values.

    An ordered column is also tried in two halves, which have more texts to learn from.
    """
    counts = sparse.csr_array((corpus.weights, (corpus.texts, corpus.words)))

    def scored(bands: Bands, values: pa.Array) -> tuple[float, Bands]:
        seen = (_summing(bands.of(values), bands.count, np.ones(len(values))) @ counts).toarray()
        return _sigmas(seen, np.outer(seen.sum(1), seen.sum(0)) / seen.sum()), bands

    found = []
    for bands, values in columns:
        found.append(scored(bands, values))
        if len(bands.centres) > 2 and found[-1][0] > MIN_SIGMAS / 2:
            halves = (
                Bands(column=bands.column, centres=list(two)) for two in pairwise(bands.centres)
            )
            found.append(max((scored(one, values) for one in halves), key=itemgetter(0)))
    best = sorted(found, key=itemgetter(0), reverse=True)[:MAX_TRAITS]
    return [one for score, one in best if score > MIN_SIGMAS]


@dataclass(frozen=True)
class Draws:
    """Real choices among `size` symbols. Each had the `chances` of those from its `first` on."""

    chances: np.ndarray
    firsts: np.ndarray
    chosen: np.ndarray
    size: int
    texts: np.ndarray
    weights: np.ndarray


def fit_tilts(draws: Draws, traits: Sequence[Trait], writers: Writers, min_rows: int) -> Tilts:
    """By iterative scaling, so that each band gets each symbol as often as its real texts have it.
    `traits` have a band for each draw. `draws.chances` are overwritten."""
    scalings = [_Scaling(draws, trait, writers, min_rows) for trait in traits]
    for _ in range(_SWEEPS):
        for scaling in scalings:
            scaling.step()
    return {at: scaling.tilt() for at, scaling in enumerate(scalings)}


class _Scaling:
    """One trait's factors. The bands in which too few people use a symbol share one."""

    def __init__(self, draws: Draws, trait: Trait, writers: Writers, min_rows: int) -> None:
        self._draws, shape = draws, (trait.size, draws.size)
        cells = trait.bands * draws.size + draws.chosen
        self._seen = np.bincount(cells, draws.weights, math.prod(shape)).reshape(shape)
        self._is_shared = np.zeros(shape, bool)
        self._is_shared.flat[np.flatnonzero(writers.share(cells, draws.texts, min_rows))] = True
        self._factors, self._usual = np.ones(shape), np.ones(draws.size)
        starts, self._groups = np.unique(
            trait.bands * draws.size + draws.firsts, return_inverse=True
        )
        # The cells that each group's chances are of. One past its class's end has no chance.
        self._cells = (starts[:, None] + np.arange(draws.chances.shape[1])).clip(
            max=self._seen.size - 1
        )

    def step(self) -> None:
        draws, seen, is_shared = self._draws, self._seen, self._is_shared
        weights = (draws.weights / draws.chances.sum(1)).astype(np.float32)
        sums = _summing(self._groups, len(self._cells), weights) @ draws.chances
        tilted = np.bincount(self._cells.ravel(), sums.ravel(), seen.size).reshape(seen.shape)
        expected = tilted / self._factors
        pooled = [cells.sum(0, where=~is_shared) for cells in (seen, expected)]
        self._usual = (pooled[0] + _PRIOR) / (pooled[1] + _PRIOR)
        factors = np.where(is_shared, (seen + _PRIOR) / (expected + _PRIOR), self._usual)
        change = (factors / self._factors).astype(np.float32)
        draws.chances[:] *= change.flat[self._cells][self._groups]
        self._factors = factors

    def tilt(self) -> Tilt:
        cells = np.flatnonzero(self._is_shared)
        own, usual = rounded(self._factors.flat[cells]), rounded(self._usual)
        return Tilt(count=len(self._factors), usual=usual, cells=cells, own=own)


def _summing(codes: np.ndarray, count: int, weights: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array((weights, codes, np.arange(len(codes) + 1)), (count, len(codes)))


def _sigmas(seen: np.ndarray, expected: np.ndarray) -> float:
    """How far chi-square lies above chance, in the cells that are full enough to tell."""
    is_full = expected >= 2
    free = ((1 - expected / expected.sum(0).clip(1e-9)) * is_full).sum()
    excess = (np.square(seen - expected)[is_full] / expected[is_full]).sum() - _BURSTS * free
    return float(excess / np.sqrt(2 * free + 1))
