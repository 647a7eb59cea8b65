"""A column's histogram when protection counts people rather than rows."""

import numpy as np

from synth.encoding.histogram import Histogram
from synth.encoding.values import Values, dense_codes
from synth.people import People, first_holdings


def fit_histogram(
    values: Values, min_rows: int, people: People, *, is_continuous: bool, nullable: bool
) -> Histogram:
    """The cells are laid out as if each person held each value once; the counts are of rows."""
    seen = values if people is None else values[_counted_rows(values, people, min_rows)]
    histogram = Histogram.fit(seen, min_rows, is_continuous=is_continuous, nullable=nullable)
    if people is None:
        return histogram
    cells = histogram.nearest_cells(values)
    counts = np.bincount(cells[cells >= 0], minlength=len(histogram.counts))
    return histogram.model_copy(update={"counts": np.maximum(counts, 1)})


def _counted_rows(values: Values, people: np.ndarray, min_rows: int) -> np.ndarray:
    codes = dense_codes(values)
    rows = first_holdings(codes, people)  # In rising order of value.
    is_rare = values.present[rows] & (np.bincount(codes[rows])[codes[rows]] < min_rows)
    rare = rows[is_rare]
    for _ in ("lowest", "highest"):
        rare = _one_extreme_each(rare, people, min_rows)[::-1]
    return np.concatenate([rows[~is_rare], rare])


def _one_extreme_each(rows: np.ndarray, people: np.ndarray, min_rows: int) -> np.ndarray:
    """Thin the start of `rows` so that the first `min_rows` of them are different people's."""
    firsts = np.sort(np.unique(people[rows], return_index=True)[1])
    if len(firsts) <= min_rows:
        return rows[firsts]
    return np.concatenate([rows[firsts[:min_rows]], rows[firsts[min_rows] :]])
