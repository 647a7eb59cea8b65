"""From the counted histogram of numbers to the one that is stored: spikes on a smooth density."""

from dataclasses import replace

import numpy as np

from synth.columns.people import Threshold, count_holders
from synth.columns.values import Values
from synth.encoding.histogram import Histogram
from synth.fitting.counted.pieces import Pieces, Points, best_edges
from synth.fitting.counted.spikes import stand_out, tallest
from synth.fitting.counted.steps import MAX_CUTS, SmoothRanges

# Fewer values are as cheap to store as a curve through them.
MIN_RUN = 20
# No cell is quite impossible, so that each has a likelihood.
MIN_ROWS = 1e-4


def smoothed(
    counted: Histogram,
    values: Values,
    weights: np.ndarray,
    threshold: Threshold,
    max_spikes: int | None,
) -> Histogram:
    """Low spikes past `max_spikes` melt into the density. With None, every exact value stays."""
    points = Points(values.numbers, weights, threshold.people)[values.present]
    column = _Column(counted, points, threshold.min_rows)
    histogram = counted.model_copy(update={"counts": column.with_smooth_run()})
    if counted.ranges is None:
        return histogram
    is_own = np.ones(len(counted.exact), bool)
    if max_spikes is not None:
        is_tall = tallest(column.holders * column.is_spike, max_spikes, threshold.min_rows)
        is_own = is_tall | ~counted.ranges.contain(counted.exact)
    return column.with_smooth_ranges(histogram, is_own)


class _Column:
    """`holders` and `is_spike` are of the counted histogram's exact values."""

    def __init__(self, counted: Histogram, points: Points, min_rows: int) -> None:
        self._counted, self._points, self._min_rows = counted, points, min_rows
        self._distinct, codes = np.unique(points.places, return_inverse=True)
        self._holders = count_holders(codes, points.people)
        self._step = _step(counted)
        self._stands_out = stand_out(self._distinct, self._holders, self._step)
        at = np.isin(self._distinct, counted.exact)
        self.holders, self.is_spike = self._holders[at], self._stands_out[at]

    def with_smooth_run(self) -> np.ndarray:
        """The counts, with a curve through the values that fill the grid beyond the ranges."""
        exact, ranges, counts = self._counted.exact, self._counted.ranges, self._counted.counts
        if len(exact) < MIN_RUN:
            return counts
        is_next = np.diff(exact) == self._step
        in_run = (np.append(is_next, False) | np.append(False, is_next)) & ~self.is_spike
        cells = np.flatnonzero(in_run & ~ranges.contain(exact) if ranges else in_run)
        if len(cells) < MIN_RUN or _is_rough(self.holders[cells]):
            return counts
        own = self._points[np.isin(self._points.places, exact[cells])]
        own = replace(own, places=np.searchsorted(exact[cells], own.places) + 0.5)
        cuts = np.unique(np.linspace(0, len(cells), MAX_CUTS).round())
        pieces = Pieces.fit(best_edges(cuts, own, self._min_rows), own)
        expected = np.diff(pieces.below(np.arange(len(cells) + 1.0))).clip(min=MIN_ROWS)
        if self._misfits(cells, expected):
            return counts
        counts = counts.astype(float)
        counts[cells] = expected
        return counts

    def with_smooth_ranges(self, histogram: Histogram, is_own: np.ndarray) -> Histogram:
        """A value that is not `is_own` keeps its cell only if the density itself fills it well."""
        exact, counts = histogram.exact, histogram.counts[: len(is_own)].astype(float)
        smooth = self._density_without(is_own)
        counts[~is_own] = smooth.rows_at(exact[~is_own])
        is_full = ~is_own & (counts >= 2 * self._min_rows)
        if self._misfits(np.flatnonzero(is_full), counts[is_full]):
            return self.with_smooth_ranges(histogram, np.ones(len(exact), bool))
        ranges, rows = smooth.steps(exact[is_full])
        cells = [counts[is_own | is_full], rows, histogram.counts[histogram.first_state :]]
        return Histogram(
            exact=exact[is_own | is_full],
            ranges=ranges,
            states=histogram.states,
            counts=np.concatenate(cells).round(4).clip(min=MIN_ROWS),
        )

    def _density_without(self, is_own: np.ndarray) -> SmoothRanges:
        exact, ranges = self._counted.exact, self._counted.ranges
        assert ranges
        is_left = ~np.isin(self._distinct, exact[is_own])
        heaps = np.where(self._stands_out, self._holders, 1)[is_left]
        return SmoothRanges(
            ranges.around(exact[is_own]),
            self._points[~np.isin(self._points.places, exact[is_own])],
            exact[~is_own & ~self.is_spike],
            self._min_rows,
            heaping=float(np.average(heaps, weights=self._holders[is_left])),
        )

    def _misfits(self, cells: np.ndarray, expected: np.ndarray) -> bool:
        """Whether exact values stray from a curve by more than chance (Pearson)."""
        if not len(cells):
            return False
        rows = self._counted.counts[cells]
        misfit = ((rows - expected) ** 2 / expected).sum() * self.holders[cells].sum() / rows.sum()
        return bool(misfit > 1.5 * len(cells) + 3 * np.sqrt(2 * len(cells)))


def _is_rough(holders: np.ndarray) -> bool:
    """Whether neighbours differ by more than chance throughout, as the sizes of shops do."""
    bends = np.diff(holders, 2) ** 2 / np.convolve(holders, [1, 4, 1], "valid")
    # By chance a bend has mean 1, and with its neighbours variance 4. A few cliffs do not count.
    return bool(bends.clip(max=9).mean() > 1 + 3 * np.sqrt(4 / len(bends)))


def _step(counted: Histogram) -> int:
    exact = counted.exact
    if counted.ranges:
        return counted.ranges.step
    return 0 if exact.dtype.kind == "f" or len(exact) < 2 else int(np.diff(exact).min())
