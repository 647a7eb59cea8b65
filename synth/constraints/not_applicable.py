"""A column that does not apply to some rows, and holds a filler there: null, 0 or "none"."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.constraints.base import Formula, Rewrite
from synth.constraints.cells import Cells
from synth.constraints.search import MAX_EXCEPTIONS, Search
from synth.context.keys import column_of, part_of, shown
from synth.encoding.histogram import Histogram

# A filler is null, or one of a column's commonest values.
MAX_FILLERS = 3
MIN_FILLER_SHARE = 0.01
MIN_FILLED_ROWS = 20
MAX_SOURCES_TRIED = 6
MAX_PAIRED_SOURCES = 16
# At a first look, values are strays in a cell where their odds are under this share of the usual.
STRAY_ODDS = 0.25


class NotApplicable(Formula):
    """The filler is `state`, or `number` if that state is PRESENT. A row holds it when its source
    is among the cells `when`, and if `is_exact` only then. Other rows hold what the model learns.
    """

    kind: Literal["not applicable"] = "not applicable"
    has_rest: bool = True
    when: Cells
    number: int | float
    state: int
    is_exact: bool

    @property
    def listed_keys(self) -> list[str]:
        return self.sources

    def compute(self, frame: Frame) -> Values:
        source = frame[self.sources[0]]
        filled = self._filler(len(source)).marked(~self.when.allowed.meets(source), State.UNUSED)
        return filled.marked(source.states == State.UNKNOWN, State.UNKNOWN)

    def holds(self, frame: Frame) -> np.ndarray:
        is_filled = frame[self.column].equals(self._filler(1))
        is_stray = is_filled & (self.compute(frame).states == State.UNUSED)
        return super().holds(frame) & ~(is_stray & self.is_exact)

    def split(self, frame: Frame) -> dict[str, Values]:
        parts = super().split(frame)
        rest = parts[self._rest]
        if self.has_exceptions:
            rest = rest.replaced(parts[self.exception].numbers == 1, frame[self.column])
        if self.is_exact:
            rest = rest.marked(rest.equals(self._filler(1)), State.UNKNOWN)
        return parts | {self._rest: rest}

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        source = self.sources[0]
        if not allowed.meets(self._filler(1))[0]:
            return {self._rest: allowed} | (
                {} if self.has_exceptions else {source: self.when.others}
            )
        if self.state == State.PRESENT:
            is_only_filler = allowed.low == allowed.high and not allowed.states
        else:
            is_only_filler = not allowed.has_numbers and len(allowed.states) == 1
        return {source: self.when.allowed} if is_only_filler and self.is_exact else {}

    def words(self) -> str:
        filled = "is null" if self.state == State.NULL else "has one fixed value"
        is_whole_cause = self.is_exact and not self.column.endswith(part_of("", "rest"))
        link = "exactly when" if is_whole_cause else "when"
        due = "is null" if self.when.allowed == Allowed.just(State.NULL) else "has certain values"
        return f"{shown(self.column)} {filled} {link} {shown(self.sources[0])} {due}"

    @property
    def _own(self) -> str:
        """An exception holds an ordinary value, so it is learned among the rest."""
        return self._rest

    def _filler(self, rows: int) -> Values:
        return Values(np.full(rows, self.number), np.full(rows, self.state, np.int8))


class NullWhen(Rewrite):
    """A rule: null when `source` is among the cells `when`, and if `is_exact` only then.

    Folders of format version 1 hold found relations in this form too.
    """

    kind: Literal["null when"] = "null when"
    source: str
    when: Cells
    is_exact: bool = True

    @property
    def inputs(self) -> list[str]:
        return [self.source, part_of(self.column, "value")]

    def is_due(self, frame: Frame) -> np.ndarray:
        return self.when.allowed.meets(frame[self.source])

    def holds(self, frame: Frame) -> np.ndarray:
        is_null, is_due = frame[self.column].states == State.NULL, self.is_due(frame)
        return is_null == is_due if self.is_exact else is_null | ~is_due

    def split(self, frame: Frame) -> dict[str, Values]:
        own = frame[self.column]
        unused = own.states == State.NULL if self.is_exact else self.is_due(frame)
        return {self.inputs[1]: own.marked(unused, State.UNUSED)}

    def join(self, frame: Frame) -> Values:
        return frame[self.inputs[1]].marked(self.is_due(frame), State.NULL)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        if State.NULL not in allowed.states:
            return {self.source: self.when.others, self.inputs[1]: allowed}
        is_only_null = not allowed.has_numbers and len(allowed.states) == 1
        return {self.source: self.when.allowed} if is_only_null and self.is_exact else {}

    def words(self) -> str | None:
        if not self.is_exact:
            return None  # Only a declared rule is inexact, and it has its own words.
        is_plain = self.when.allowed == Allowed.just(State.NULL)
        when = "is null" if is_plain else "has certain values"
        return f"{shown(self.column)} is null exactly when {shown(self.source)} {when}"


class _Filler(NamedTuple):
    key: str
    number: int | float
    state: int

    def rows(self, values: Values) -> np.ndarray:
        return (values.states == self.state) & (values.numbers == self.number)


def find_not_applicable(search: Search) -> None:
    """Last column first: in a block of columns that are filled together, the first is the cause."""
    fillers = [one for key in reversed(search.free_keys()) for one in _fillers(search, key)]
    if not fillers:
        return
    cells = _trial_cells(search)
    errors = _trial_errors(search, fillers, cells)
    for filler, own in zip(fillers, errors.T, strict=True):
        likely = (search.varying[at] for at in np.argsort(own, kind="stable") if own[at] < np.inf)
        able = [name for name in likely if not search.depends(name, filler.key)]
        if filler.key in search.rewrites:
            continue
        fits = (_fit(search, filler, source) for source in able[:MAX_SOURCES_TRIED])
        if found := list(filter(None, fits)):
            search.adopt(min(found, key=lambda one: (one.has_exceptions, not one.is_exact)))
        elif filler.state == State.NULL:
            fitted = (_fit_both(search, filler, *pair) for pair in _pairs(search, filler, cells))
            for one in next(filter(None, fitted), ()):
                search.adopt(one)


def _fillers(search: Search, key: str) -> Iterator[_Filler]:
    values = search.frame[key]
    nulls = np.count_nonzero(values.states == State.NULL)
    others = search.rows - nulls - np.count_nonzero(values.states == State.UNUSED)
    if min(nulls, others) >= max(search.min_rows, 5):
        yield _Filler(key, 0, State.NULL.value)
    if (histogram := search.histograms.get(key)) is None:
        return
    counts = histogram.counts[: len(histogram.exact)]
    least = max(MIN_FILLER_SHARE * search.rows, MIN_FILLED_ROWS)
    for at in np.argsort(-counts, kind="stable")[:MAX_FILLERS]:
        if least <= counts[at] <= search.rows - least:
            yield _Filler(key, histogram.exact[at : at + 1].tolist()[0], State.PRESENT.value)


def _cells(histogram: Histogram, values: Values) -> np.ndarray:
    """The histogram's cells from 1 on, with all its ranges in the first of them."""
    cells = histogram.nearest_cells(values)
    is_range = (cells >= len(histogram.exact)) & (cells < histogram.first_state)
    return np.where(is_range, len(histogram.exact), cells) + 1


def _trial_cells(search: Search) -> np.ndarray:
    """(sources, trial rows): the cells, numbered on from one source to the next."""
    trial, rows = search.trial(*search.varying), len(search.trial_rows)
    cells = (_cells(search.histograms[name], trial[name]) for name in search.varying)
    numbered = [np.unique(own, return_inverse=True)[1] + at * rows for at, own in enumerate(cells)]
    return np.array(numbered, int).reshape(-1, rows)


def _trial_errors(search: Search, fillers: list[_Filler], sources: np.ndarray) -> np.ndarray:
    """(sources, fillers): the trial rows that a source gets wrong; infinite if they are many."""
    trial = search.trial(*(one.key for one in fillers))
    filled = np.stack([one.rows(trial[one.key]) for one in fillers], 1).astype(np.int16)
    most = 3 * MAX_EXCEPTIONS * np.minimum(filled.sum(0), len(filled) - filled.sum(0))
    errors = []
    for cells in sources:
        order = np.argsort(cells, kind="stable")
        starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        held, sizes = np.add.reduceat(filled[order], starts), np.diff(starts, append=len(cells))
        errors.append(np.minimum(held, sizes[:, None] - held).sum(0))
    return np.where(np.array(errors) <= most, errors, np.inf)


def _pairs(search: Search, filler: _Filler, sources: np.ndarray) -> list[tuple[str, str]]:
    """The pairs of sources that best tell the trial rows with a value, which each must allow."""
    values = search.frame[filler.key][search.trial_rows]
    is_filled, held = filler.rows(values), np.count_nonzero(values.present)
    names, cells = search.varying, sources[:, is_filled]
    with_value, without = (
        np.bincount(own.ravel(), minlength=sources.size)
        for own in (sources[:, values.present], cells)
    )
    is_open = with_value * is_filled.sum() > STRAY_ODDS * without * held
    left = is_open[cells].astype(np.float32)
    able = (at for at in np.argsort(left.sum(1)) if not search.depends(names[at], filler.key))
    best = list(islice(able, MAX_PAIRED_SOURCES))
    errors, most = left[best] @ left[best].T, 3 * MAX_EXCEPTIONS * min(held, is_filled.sum())
    likely = [
        (errors[i, j], (names[best[i]], names[best[j]]))
        for i, j in np.argwhere(errors <= most)
        if i != j
    ]
    # A source that is itself rebuilt mostly stands in for its own source.
    likely.sort(key=lambda one: (one[0], sum(name in search.rewrites for name in one[1])))
    return [pair for _, pair in likely[:MAX_SOURCES_TRIED]]


def _fit_both(
    search: Search, filler: _Filler, first: str, second: str
) -> tuple[NotApplicable, NotApplicable] | None:
    """For a column that has a value only if two others allow it, as one that is recorded for one
    kind of row, and only since some year. The first rules rows out, and the second tells the rest.
    """
    if not (outer := _fit(search, filler, first, is_partial=True)) or outer.has_exceptions:
        return None
    parts = outer.split(search.frame)
    rest = filler._replace(key=part_of(filler.key, "rest"))
    inner = _fit(replace(search, frame=search.frame | parts), rest, second)
    return (outer, inner) if inner else None


def _fit(
    search: Search, filler: _Filler, source: str, *, is_partial: bool = False
) -> NotApplicable | None:
    """None unless the source tells the filled rows from the others almost without error.

    If `is_partial`, it need only tell some filled rows, by cells in which hardly anyone is not.
    """
    histogram, values = search.histograms[source], search.frame[filler.key]
    if source == column_of(filler.key):
        return None
    is_filled, cells = filler.rows(values), _cells(histogram, search.frame[source])
    is_told = (cells > 0) & ~np.isin(values.states, [State.UNUSED, State.UNKNOWN])
    rows, others = np.flatnonzero(is_filled), np.flatnonzero(is_told & ~is_filled)
    size = len(histogram.counts) + 1
    filled, unfilled = (np.bincount(cells[own], minlength=size) for own in (rows, others))
    is_due = filled > unfilled
    is_due &= search.holders(cells[rows], rows, size) >= search.least_holders(source, filler.key)
    if is_partial:
        is_due &= search.holders(cells[others], others, size) < search.min_rows
    is_wrong = is_told & (is_due[cells] != is_filled)
    if is_wrong.sum() > MAX_EXCEPTIONS * min(len(rows), len(others)) and not is_partial:
        return None
    if not is_due[1:].any() or search.are_few(is_told & ~is_filled & ~is_due[cells]):
        return None
    return NotApplicable(
        column=filler.key,
        sources=[source],
        when=_as_cells(histogram, is_due[1:]),
        number=filler.number,
        state=filler.state,
        is_exact=search.are_few(is_wrong & is_filled),
        has_exceptions=not search.are_few(is_wrong & ~is_filled),
    )


def _as_cells(histogram: Histogram, is_due: np.ndarray) -> Cells:
    exact, ranges, states = np.split(is_due, [len(histogram.exact), histogram.first_state])
    listed = histogram.exact[exact != ranges.any()].tolist()
    due_states = np.array(histogram.states, int)[states].tolist()
    if ranges.any():
        return Cells(excluded=listed, states=due_states)
    return Cells(only=listed, states=due_states)
