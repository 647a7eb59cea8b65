"""A column's histogram, in which each cell stands for enough people."""

import numpy as np

from synth.columns.people import People, first_holdings
from synth.columns.values import State, Values, dense_codes
from synth.encoding.histogram import Histogram
from synth.fitting.counted.ranges import fit_ranges


def fit_histogram(
    values: Values, min_rows: int, people: People, *, is_continuous: bool, nullable: bool
) -> Histogram:
    """The cells are laid out as if each person held each value once; the counts are of rows."""
    seen = values if people is None else values[_counted_rows(values, people, min_rows)]
    histogram = histogram_of_rows(seen, min_rows, is_continuous=is_continuous, nullable=nullable)
    if people is None:
        return histogram
    cells = histogram.nearest_cells(values)
    counts = np.bincount(cells[cells >= 0], minlength=len(histogram.counts))
    return histogram.model_copy(update={"counts": np.maximum(counts, 1)})


def weighted(counted: Histogram, values: Values, weights: np.ndarray) -> Histogram:
    """The same cells, with each row counted at its weight."""
    if (weights == 1).all():
        return counted
    cells = counted.nearest_cells(values)
    counts = np.bincount(cells[cells >= 0], weights[cells >= 0], len(counted.counts))
    return counted.model_copy(update={"counts": np.maximum(counts, 1.0)})


def histogram_of_rows(
    values: Values, min_rows: int, *, is_continuous: bool, nullable: bool
) -> Histogram:
    distinct, counts = np.unique(values.numbers[values.present], return_counts=True)
    frequent = counts >= min_rows
    ranges = fit_ranges(distinct, counts, min_rows) if is_continuous else None
    states = sorted(set(np.unique(values.states).tolist()) - {State.PRESENT, State.UNKNOWN})
    exact = distinct[frequent]
    if not len(exact) and ranges is None and not set(states) - {State.UNUSED}:
        # No value is safe to keep, so a blank that owes nothing to the rows stands in.
        states = [State.NULL.value] * nullable + states
        exact = np.zeros(0 if nullable else 1, values.numbers.dtype)
    size = len(exact) + (len(ranges) if ranges else 0) + len(states)
    empty = Histogram(exact=exact, ranges=ranges, states=states, counts=np.zeros(size, int))
    cells = empty.nearest_cells(values)
    tally = np.maximum(np.bincount(cells[cells >= 0], minlength=size), 1)
    return Histogram(exact=exact, ranges=ranges, states=states, counts=tally)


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
