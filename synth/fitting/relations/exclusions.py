"""Find pairs of values that never occur together, where chance would give many."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from synth.columns.values import State
from synth.fitting.relations.absence import absent_cells
from synth.fitting.relations.exceptions import Losses
from synth.fitting.relations.survey import LEAST_CHANCE_BREAKS, Survey
from synth.transform.relations.base import Formula, column_of, part_of
from synth.transform.relations.exclusions import Axis, Exclusion, Exclusions
from synth.transform.relations.flags import OneHot
from synth.transform.relations.orderings import Ordering

MOST_COLUMNS = 100
MOST_LOST_SHARE = 0.003
MOST_TABLE_CELLS = 250_000
# Rows times pairs of columns. Past it, the evidence is a subset of the people.
MOST_WORK = 100_000_000
# A number with more values than this, or with many rare ones, is told apart by its spikes only.
MOST_COUNTED_VALUES = 150
MOST_RARE_SHARE = 0.05
SPIKE_SHARE = 0.02


class _Finding(NamedTuple):
    """A pair's absent cells, the same judged warily, and the real rows that lie in the first."""

    first: str
    second: str
    absent: np.ndarray
    surely_absent: np.ndarray
    lost: int


def find_exclusions(survey: Survey) -> None:
    """The real rows in absent cells tell how many more new data would put there. So pairs are
    taken cheapest first, and once they have cost enough rows, only their surest cells."""
    axes = dict(itertools.islice(_axes(survey), MOST_COLUMNS))
    cells = {name: axis.cells(survey.frame[name]) for name, axis in axes.items()}
    kept, losses, left = [], Losses(survey), MOST_LOST_SHARE * survey.rows + survey.min_rows
    for one in sorted(_findings(survey, axes, cells), key=lambda one: one.lost):
        left -= one.lost
        absent = one.absent if left >= 0 else one.surely_absent
        if absent.any() and losses.bear(absent[cells[one.first], cells[one.second]]):
            kept.append(Exclusion.of(one.first, one.second, absent))
    kept.sort(key=lambda pair: (pair.first, pair.second))
    survey.exclusions = Exclusions(axes=axes, fixed=sorted(survey.given)).only(kept)


def _findings(
    survey: Survey, axes: dict[str, Axis], cells: dict[str, np.ndarray]
) -> Iterator[_Finding]:
    pairs = [pair for pair in itertools.combinations(axes, 2) if _is_open(survey, axes, *pair)]
    rows = survey.one_each()[: MOST_WORK // max(len(pairs), 1)]
    evidence = {name: _evidence(survey, name, axes[name], cells[name])[rows] for name in axes}
    for first, second in pairs:
        shape = axes[first].size, axes[second].size
        counts = _table(evidence[first] * shape[1] + evidence[second], shape)[:-1, :-1]
        are_numbers = first in survey.scales, second in survey.scales
        judge = partial(absent_cells, counts, survey.min_rows, len(pairs), are_numbers=are_numbers)
        if judge().any():
            both = cells[first] * shape[1] + cells[second]
            held = _holders(survey, both, counts, shape)
            absent, sure = (np.pad(judge(held, is_wary=w), (0, 1)) for w in (False, True))
            yield _Finding(first, second, absent, sure, int(absent.ravel()[both].sum()))


def _axes(survey: Survey) -> Iterator[tuple[str, Axis]]:
    """Of the columns of which the model learns something, and that have cells worth a test."""
    learned = set(map(column_of, survey.free_keys()))
    for name in survey.varying:
        rewrite, histogram = survey.rewrites.get(name), survey.histograms[name]
        is_computed = isinstance(rewrite, Formula) and not rewrite.has_rest
        if name not in learned or is_computed or isinstance(rewrite, OneHot):
            continue
        exact, counts = histogram.exact, histogram.counts[: len(histogram.exact)]
        rare = histogram.counts[len(exact) : histogram.first_state].sum()
        is_many = len(exact) > MOST_COUNTED_VALUES or rare > MOST_RARE_SHARE * survey.rows
        if histogram.ranges and is_many:
            exact = exact[counts >= SPIKE_SHARE * survey.rows]
        is_varied = survey.rows - histogram.counts.max() >= LEAST_CHANCE_BREAKS
        if is_varied and len(exact) + len(histogram.states):
            yield name, Axis(exact=exact, states=histogram.states)


def _is_open(survey: Survey, axes: dict[str, Axis], first: str, second: str) -> bool:
    """Whether no other relation speaks for the pair, and its table is small enough."""
    pair = {first, second}
    if survey.depends(first, second) or survey.depends(second, first) or pair <= survey.given:
        return False
    orderings = (one for one in survey.constraints if isinstance(one, Ordering))
    is_ordered = any({one.lower, one.upper} == pair for one in orderings)
    return not is_ordered and axes[first].size * axes[second].size <= MOST_TABLE_CELLS


def _evidence(survey: Survey, name: str, axis: Axis, cells: np.ndarray) -> np.ndarray:
    """The cells, with rows that a formula fills put in the last one, which is never judged."""
    rest = survey.frame.get(part_of(name, "rest"))
    return cells if rest is None else np.where(rest.states == State.UNUSED, axis.size - 1, cells)


def _table(both: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.bincount(both, minlength=shape[0] * shape[1]).reshape(shape)


def _holders(
    survey: Survey, both: np.ndarray, counts: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """The people in each cell, over all rows. Only cells that may be empty are counted anew."""
    rows = np.flatnonzero(np.pad(counts < survey.min_rows, (0, 1)).ravel()[both])
    held = survey.holders(both[rows].astype(np.int64), rows, shape[0] * shape[1])
    return np.maximum(held.reshape(shape)[:-1, :-1], counts)
