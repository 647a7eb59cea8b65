"""A column's ranges laid out afresh, as the uniform steps of a smooth density."""

import math
from dataclasses import replace

import numpy as np

from synth.columns.values import Allowed
from synth.encoding.ranges import Ranges
from synth.fitting.counted.pieces import Pieces, Points, best_edges
from synth.storage.stored import as_numbers

MAX_CUTS = 400
MAX_STEPS = 500


class SmoothRanges:
    """The density of `points` between the ends of `ranges`. Those beyond count as at the end.

    It lives on a line where each free point of a grid is 1 long, and floats are scaled to 1.
    """

    def __init__(
        self, ranges: Ranges, points: Points, exact: np.ndarray, min_rows: int, heaping: float
    ) -> None:
        """A piece may end right at one of the `exact` values, which are no secret."""
        self._ranges, self._min_rows = ranges, min_rows
        self._ends = ranges.edges[[0, -1]]
        self._scale = 1.0 if ranges.step else 2.0 ** (math.frexp(abs(self._ends).max())[1] - 1)
        is_inside = (points.places >= self._ends[0]) & (points.places < self._ends[1])
        low, high = self._places(self._ends)
        starts = self._places(points.places.clip(self._ends[0], self._ends[1] - ranges.step))
        points = replace(points, places=np.minimum(starts + 0.5 * bool(ranges.step), high))
        distinct, counts = np.unique(starts[is_inside], return_counts=True)
        most = min(3 * math.isqrt(len(starts)), MAX_CUTS)
        cuts = _widest_gaps(distinct, counts, most)
        if ranges.step:
            beside = _beside(distinct, counts * np.isin(distinct, self._places(exact)), most // 3)
            cuts = np.append(np.floor(cuts + 0.5), beside)
        cuts = np.unique(np.append(cuts, [low, high]).clip(low, high))
        self._pieces = Pieces.fit(best_edges(cuts, points[is_inside], min_rows, heaping), points)

    def rows_at(self, numbers: np.ndarray) -> np.ndarray:
        """The rows expected at each free point of the grid; without a grid, none."""
        starts = self._places(numbers)
        return self._pieces.below(starts + bool(self._ranges.step)) - self._pieces.below(starts)

    def steps(self, exact: np.ndarray) -> tuple[Ranges, np.ndarray]:
        """Ranges that leave out `exact`, and the rows expected in each."""
        old, pieces = self._ranges, self._pieces
        places = pieces.steps(max(2 * self._min_rows, pieces.rows.sum() / MAX_STEPS))
        if old.step:
            inner = old.free_points(np.array(list(map(round, places)), old.edges.dtype))
        else:
            inner = places * self._scale
        edges = as_numbers(np.unique(np.append(inner.clip(*self._ends), self._ends)))
        taken = old.around(exact).taken
        fine = Ranges(edges=edges, step=old.step, taken=np.union1d(old.taken, taken))
        rows = np.diff(pieces.below(self._places(edges)))
        rows -= np.bincount(fine.locate(exact), self.rows_at(exact), len(fine))
        has_room = fine.widths(Allowed()) > 0
        edges = np.concatenate([edges[:1], edges[:-1][has_room][1:], edges[-1:]])
        return Ranges(edges=edges, step=old.step, taken=fine.taken), rows[has_room]

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        ranges = self._ranges
        return ranges.free_below(numbers).astype(float) if ranges.step else numbers / self._scale


def _widest_gaps(distinct: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    """The middle of the widest gap in each of `most` runs of rows, shorter in the tails."""
    ranks = np.cumsum(counts)[:-1] / max(counts.sum(), 1)
    runs = ((ranks + np.arccos(1 - 2 * ranks) / np.pi) / 2 * most).astype(int)
    gaps = np.diff(distinct)
    widest = np.lexsort((gaps, runs))[np.diff(runs, append=most + 1) > 0]
    return distinct[widest] + gaps[widest] / 2


def _beside(distinct: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    """Both sides of the `most` grid points that hold many rows and border the widest gaps."""
    gaps = np.diff(distinct, prepend=distinct[:1], append=distinct[-1:])
    chosen = np.argsort(-counts * (gaps[:-1] + gaps[1:]), kind="stable")[:most]
    points = distinct[chosen[counts[chosen] > 0]]
    return np.append(points, points + 1)
