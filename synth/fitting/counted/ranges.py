"""The edges of the intervals that stand in for a column's rare values."""

import numpy as np

from synth.encoding.ranges import Ranges

MAX_RANGES = 1000
# A coarser grid is taken if it holds this share of the rare rows, judged on enough values.
MIN_GRID_SHARE = 0.95
MIN_GRID_VALUES = 20


def fit_ranges(distinct: np.ndarray, counts: np.ndarray, min_rows: int) -> Ranges | None:
    """Edges fall between real values, and inside the `min_rows` most extreme on each side."""
    if distinct.dtype.kind != "f":
        is_usual = _on_usual_grid(distinct, counts, min_rows)
        distinct, counts = distinct[is_usual], counts[is_usual]
    is_rare = counts < min_rows
    rare, rows = distinct[is_rare], counts[is_rare]
    below = np.cumsum(rows) - rows
    inner = np.flatnonzero((below >= min_rows) & (rows.sum() - below - rows >= min_rows))
    if len(inner) < 3:
        return None
    size = max(2 * min_rows, int(counts.sum()) // MAX_RANGES)
    marks = np.linspace(0, rows.sum(), max(rows.sum() // size, 1) + 1)
    cuts = np.unique(np.searchsorted(below, marks).clip(inner[1], inner[-1]))
    lower, upper = rare[cuts - 1], rare[cuts]
    if distinct.dtype.kind == "f":
        edges = np.unique(lower / 2 + upper / 2)
        return Ranges(edges=edges, step=0, taken=np.zeros(0, int)) if len(edges) > 1 else None
    # A frequent first or last value may be a sentinel, which need not lie on the grid.
    on_grid = distinct[int(not is_rare[0]) : len(distinct) - int(not is_rare[-1])]
    step = int(np.gcd.reduce(np.diff(on_grid)))
    edges = upper - (upper - lower) // step // 2 * step
    exact = distinct[~is_rare]
    exact = exact[(exact >= edges[0]) & (exact < edges[-1])]
    return Ranges(edges=edges, step=step, taken=(exact - edges[0]) // step)


def _on_usual_grid(distinct: np.ndarray, counts: np.ndarray, min_rows: int) -> np.ndarray:
    """Which values lie on the coarsest grid that holds nearly all rare rows.

    Else one age of 0.42 among whole years would give most drawn ages two decimals.
    """
    judged = np.flatnonzero(counts < min_rows)[min_rows:-min_rows]
    if len(judged) >= MIN_GRID_VALUES:
        judged = judged[:: len(judged) // MAX_RANGES + 1]
        values, rows = distinct[judged], counts[judged]
        runs = np.gcd.reduceat(np.diff(values), np.arange(0, len(values) - 1, 4))
        steps, votes = np.unique(runs, return_counts=True)
        for step in sorted(steps[np.argsort(-votes, kind="stable")[:8]].tolist(), reverse=True):
            phases, phase_of = np.unique(values % step, return_inverse=True)
            held = np.bincount(phase_of, rows)
            if held.max() >= MIN_GRID_SHARE * rows.sum():
                return distinct % step == phases[held.argmax()]
    return np.ones(len(distinct), bool)
