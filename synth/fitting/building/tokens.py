"""Group a histogram's cells into a bounded number of tokens."""

import numpy as np

from synth.encoding.histogram import Histogram
from synth.encoding.tokens import TokenEncoder


def build_tokens(
    histogram: Histogram,
    *,
    bins: int,
    most_own: int,
    is_ordered: bool,
    companions: np.ndarray | None = None,
) -> TokenEncoder:
    """About the `most_own` most frequent values get a token each, and the rest share `bins`.

    Cells that share a token are neighbours on the number line, or else have the same label
    in `companions`, which has one for each cell that is not a state.
    """
    counts = histogram.counts[: histogram.first_state]
    centres = histogram.centres[: histogram.first_state]
    is_own = np.arange(len(counts)) < len(histogram.exact)
    exact = counts[is_own]
    is_dense = len(exact) > 1.5 * bins and exact.sum() > counts.sum() / 2
    if is_ordered and is_dense and companions is None:
        # A rounded measurement repeats all its values. Only those that stand out mean more.
        is_own[: len(exact)] = _spikes(exact) | (exact * bins >= counts.sum())
    if is_own.sum() > most_own:
        is_own &= counts * most_own >= counts.sum()
    order = np.argsort(centres if is_ordered else -counts, kind="stable")
    if companions is not None:
        order = order[np.argsort(companions[order], kind="stable")]
    pooled = order[~is_own[order]]
    groups = np.arange(len(counts))
    if len(pooled):
        labels = np.zeros(len(pooled)) if companions is None else companions[pooled]
        share = counts[pooled].sum() / counts.sum()
        wanted = max(round(bins * share**0.5), 1)
        groups[pooled] = len(counts) + _cut(counts[pooled], labels, wanted, is_ordered)
    return TokenEncoder.of(histogram, _numbered_along(groups, order), is_ordered)


def equal_tokens(histogram: Histogram, bins: int) -> TokenEncoder:
    """Bins of equal width over the histogram's range; a cell goes where its centre is.

    An empty bin gets no token, and a column of few values keeps them apart.
    """
    centres, counts = (
        one[: histogram.first_state] for one in (histogram.centres, histogram.counts)
    )
    places = centres / 2  # Or the range of a float could overflow.
    if len(places) > bins and np.ptp(places):
        places = np.minimum(np.floor((places - places.min()) / np.ptp(places) * bins), bins - 1)
    # A gap between noisy intervals joins a bin that has rows, or noise would fill it.
    held = np.unique(places[counts >= counts.max(initial=0).clip(max=1)])
    tokens = (np.searchsorted(held, places, side="right") - 1).clip(min=0)
    return TokenEncoder.of(histogram, tokens, is_ordered=True)


def _spikes(counts: np.ndarray) -> np.ndarray:
    """Which counts are over twice their neighbours' median, by more than chance."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 5, "reflect"), 11)
    usual = np.median(windows, axis=1)
    return counts > 2 * usual + 4 * np.sqrt(usual)


def _cut(counts: np.ndarray, labels: np.ndarray, bins: int, finer_tails: bool) -> np.ndarray:
    """Group numbers for a run of cells: about `bins` groups, which break where `labels` do."""
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    if finer_tails:
        ranks = (ranks + np.arccos(1 - 2 * ranks) / np.pi) / 2
    breaks = np.diff((ranks * bins).astype(int), prepend=0) > 0
    changes = np.diff(labels, prepend=labels[0]) != 0
    return np.cumsum(breaks | changes if changes.sum() <= 2 * bins else breaks)


def _numbered_along(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Renumber groups from 0, as `order` first meets them."""
    labels, first = np.unique(groups[order], return_index=True)
    return np.argsort(np.argsort(first))[np.searchsorted(labels, groups)]
