"""Find columns that hold a filler, such as null or "not offered", where another says so."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from synth.columns.values import State, Values
from synth.fitting.relations.survey import MOST_EXCEPTIONS, Survey
from synth.transform.histogram import Histogram
from synth.transform.relations.base import column_of
from synth.transform.relations.blocks import NotApplicable
from synth.transform.relations.cells import Cells

# A filler is null, or one of a column's commonest values.
MOST_FILLERS = 3
LEAST_FILLER_SHARE = 0.01
LEAST_FILLED_ROWS = 20
MOST_SOURCES_TRIED = 6


class _Filler(NamedTuple):
    key: str
    number: int | float
    state: int

    def rows(self, values: Values) -> np.ndarray:
        return (values.states == self.state) & (values.numbers == self.number)


def find_not_applicable(survey: Survey) -> None:
    """Last column first: in a block of columns that are filled together, the first is the cause."""
    fillers = [one for key in reversed(survey.free_keys()) for one in _fillers(survey, key)]
    if not fillers:
        return
    errors = _trial_errors(survey, fillers)
    for filler, own in zip(fillers, errors.T, strict=True):
        likely = (survey.varying[at] for at in np.argsort(own, kind="stable") if own[at] < np.inf)
        able = [name for name in likely if not survey.depends(name, filler.key)]
        if filler.key in survey.rewrites:
            continue
        fits = (_fit(survey, filler, source) for source in able[:MOST_SOURCES_TRIED])
        if found := list(filter(None, fits)):
            survey.adopt(min(found, key=lambda one: (one.has_exceptions, not one.is_exact)))


def _fillers(survey: Survey, key: str) -> Iterator[_Filler]:
    values = survey.frame[key]
    nulls = np.count_nonzero(values.states == State.NULL)
    others = survey.rows - nulls - np.count_nonzero(values.states == State.UNUSED)
    if min(nulls, others) >= max(survey.min_rows, 5):
        yield _Filler(key, 0, State.NULL.value)
    if (histogram := survey.histograms.get(key)) is None:
        return
    counts = histogram.counts[: len(histogram.exact)]
    least = max(LEAST_FILLER_SHARE * survey.rows, LEAST_FILLED_ROWS)
    for at in np.argsort(-counts, kind="stable")[:MOST_FILLERS]:
        if least <= counts[at] <= survey.rows - least:
            yield _Filler(key, histogram.exact[at : at + 1].tolist()[0], State.PRESENT.value)


def _cells(histogram: Histogram, values: Values) -> np.ndarray:
    """The histogram's cells from 1 on, with all its ranges in the first of them."""
    cells = histogram.nearest_cells(values)
    is_range = (cells >= len(histogram.exact)) & (cells < histogram.first_state)
    return np.where(is_range, len(histogram.exact), cells) + 1


def _trial_errors(survey: Survey, fillers: list[_Filler]) -> np.ndarray:
    """(sources, fillers): the trial rows that a source gets wrong; infinite if they are many."""
    trial = survey.trial(*survey.varying, *(one.key for one in fillers))
    filled = np.stack([one.rows(trial[one.key]) for one in fillers], 1).astype(np.int16)
    most = 3 * MOST_EXCEPTIONS * np.minimum(filled.sum(0), len(filled) - filled.sum(0))
    errors = []
    for source in survey.varying:
        cells = _cells(survey.histograms[source], trial[source])
        order = np.argsort(cells, kind="stable")
        starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        held, sizes = np.add.reduceat(filled[order], starts), np.diff(starts, append=len(cells))
        errors.append(np.minimum(held, sizes[:, None] - held).sum(0))
    return np.where(np.array(errors) <= most, errors, np.inf)


def _fit(survey: Survey, filler: _Filler, source: str) -> NotApplicable | None:
    """None unless the source tells the filled rows from the others almost without error."""
    histogram, values = survey.histograms[source], survey.frame[filler.key]
    if source == column_of(filler.key):
        return None
    is_filled, cells = filler.rows(values), _cells(histogram, survey.frame[source])
    rows, size = np.flatnonzero(is_filled), len(histogram.counts) + 1
    is_due = 2 * np.bincount(cells[rows], minlength=size) > np.bincount(cells, minlength=size)
    is_due &= survey.holders(cells[rows], rows, size) >= survey.least_holders(source, filler.key)
    is_told = (cells > 0) & ~np.isin(values.states, [State.UNUSED, State.UNKNOWN])
    is_wrong = is_told & (is_due[cells] != is_filled)
    if is_wrong.sum() > MOST_EXCEPTIONS * min(len(rows), is_told.sum() - len(rows)):
        return None
    if not is_due[1:].any() or survey.are_few(is_told & ~is_filled & ~is_due[cells]):
        return None
    return NotApplicable(
        column=filler.key,
        sources=[source],
        when=_as_cells(histogram, is_due[1:]),
        number=filler.number,
        state=filler.state,
        is_exact=survey.are_few(is_wrong & is_filled),
        has_exceptions=not survey.are_few(is_wrong & ~is_filled),
    )


def _as_cells(histogram: Histogram, is_due: np.ndarray) -> Cells:
    exact, ranges, states = np.split(is_due, [len(histogram.exact), histogram.first_state])
    listed = histogram.exact[exact != ranges.any()].tolist()
    due_states = np.array(histogram.states, int)[states].tolist()
    if ranges.any():
        return Cells(excluded=listed, states=due_states)
    return Cells(only=listed, states=due_states)
