"""The state of the search: the real columns, and the constraints adopted so far."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from synth.columns.people import People, count_holders
from synth.columns.values import State, Values, dense_codes
from synth.constraints.base import Formula, Rewrite, Split, depends
from synth.context.keys import column_of, is_part, part_of
from synth.encoding.histogram import Histogram
from synth.encoding.scale import Scale
from synth.storage.stored import as_numbers

TRIAL_ROWS = 2000
# A relation counts if unrelated columns would break it in this many rows.
MIN_CHANCE_BREAKS = 20
# A formula may fail in this share of rows, and in this share of those in which a guess of the
# column's usual value would. Else a rare class would follow from anything, but for itself.
MAX_EXCEPTIONS = 0.05
MAX_UNEXPLAINED = 0.1
# A first look at a few rows lets through twice as many.
MAX_TRIAL_EXCEPTIONS = 2 * MAX_EXCEPTIONS
MAX_LOST_OF_A_VALUE = 0.1
MIN_SENTINEL_SHARE = 0.02


@dataclass
class Search:
    """`histograms` has every column, `scales` the numbers and times, and `frame` parts as well.

    `flags` are the columns of zeros and ones, and `labels` the parts whose numbers have no order.
    `given` columns follow from another table's rows, and are never rebuilt from this one's.
    The values of `public` ones are no secret.
    `loose` are formulas with exceptions, and how many: they wait until the exact ones are adopted.
    """

    frame: dict[str, Values]
    histograms: dict[str, Histogram]
    scales: dict[str, Scale]
    flags: set[str]
    min_rows: int
    people: People
    rng: np.random.Generator
    rewrites: dict[str, Any] = field(default_factory=dict)
    constraints: list[Any] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    given: set[str] = field(default_factory=set)
    public: set[str] = field(default_factory=set)
    loose: list[tuple[int, Formula]] = field(default_factory=list)

    @cached_property
    def rows(self) -> int:
        return len(next(iter(self.frame.values())))

    @cached_property
    def trial_rows(self) -> np.ndarray:
        return self.rng.choice(self.rows, min(self.rows, TRIAL_ROWS), replace=False)

    @cached_property
    def shuffled_rows(self) -> np.ndarray:
        """Neighbouring rows of an export are often alike, which would pass for a relation."""
        return self.rng.spawn(1)[0].permutation(self.rows)

    @cached_property
    def varying(self) -> list[str]:
        """The columns that are not constant once their rare values are set aside."""
        return [name for name, histogram in self.histograms.items() if len(histogram.counts) > 1]

    def holders(self, codes: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
        """How many people hold each of `size` codes, which are given for `rows`."""
        counts = count_holders(codes, None if self.people is None else self.people[rows])
        return np.pad(counts, (0, size - len(counts)))

    def least_holders(self, *keys: str) -> int:
        """How many people must hold a combination of these columns' values for it to be stored."""
        return 1 if set(map(column_of, keys)) <= self.public else self.min_rows

    def are_few(self, is_chosen: np.ndarray) -> bool:
        """Whether these rows are too few people's for a release to show that they exist."""
        rows = np.flatnonzero(is_chosen)
        return bool(self.holders(np.zeros(len(rows), int), rows, 1)[0] < self.min_rows)

    def one_each(self) -> np.ndarray:
        """A random row of each person, in random order. Only those are independent evidence."""
        rows = self.shuffled_rows
        if self.people is None:
            return rows
        return rows[np.sort(np.unique(self.people[rows], return_index=True)[1])]

    def trial(self, *keys: str) -> dict[str, Values]:
        return {key: self.frame[key][self.trial_rows] for key in keys}

    def free_keys(self) -> list[str]:
        """What the model would have to learn."""
        keys = [*self.varying, *filter(is_part, self.frame)]
        return [key for key in keys if key not in self.rewrites]

    def free_columns(self) -> list[str]:
        return [name for name in self.varying if name not in self.rewrites]

    def free_clocks(self) -> list[str]:
        clocks = {part_of(name, "clock") for name in self.scales}
        return [key for key in self.free_keys() if key in clocks]

    def keeps_values(self, *columns: str) -> bool:
        """Whether protection leaves each of them some value, rather than a blank alone."""
        return all(self.histograms[column].first_state for column in columns)

    def is_split(self, column: str) -> bool:
        return isinstance(self.rewrites.get(column), Split)

    def depends(self, key: str, on: str) -> bool:
        return depends(self.rewrites, key, on)

    def adopt(self, rewrite: Rewrite) -> bool:
        """Take the column from the model, unless it is taken or would be rebuilt from itself."""
        column = rewrite.column
        if column in self.rewrites or column_of(column) in self.given:
            return False
        if any(self.depends(key, column) for key in rewrite.inputs):
            return False
        self.rewrites[column] = rewrite
        self.frame |= rewrite.split(self.frame)
        if isinstance(rewrite, Formula) and rewrite.has_exceptions:
            self.labels.add(rewrite.exception)
        return True

    def adopt_loose(self) -> None:
        for _, formula in sorted(self.loose, key=lambda pair: pair[0]):
            self.adopt(formula)
        self.loose = []

    def prove(self, formula: Formula) -> Formula | None:
        """The formula, completed for the rows that it leaves open, if it is to hold in every row.

        It is if its exceptions are too few people's to be shown. With more, it is set aside in
        `loose`, and the model learns when it fails.
        """
        trial = self.trial(formula.column, *formula.sources)
        if np.mean(~formula.holds(trial)) > MAX_TRIAL_EXCEPTIONS:
            return None
        own, is_broken = self.frame[formula.column], ~formula.holds(self.frame)
        is_covered = formula.compute(self.frame).states != State.UNUSED
        covered = own[is_covered & own.present if formula.has_blanks else is_covered]
        if len(covered) < max(self.rows / 10, 30):
            return None
        if broken := np.count_nonzero(is_broken):
            unusual = len(covered) - np.bincount(dense_codes(covered)).max()
            if broken > min(MAX_EXCEPTIONS * len(covered), MAX_UNEXPLAINED * unusual):
                return None
        completed = self.completed(formula)
        if not formula.has_exceptions and self.are_few(is_broken):
            return completed
        self.loose.append((int(broken), completed.model_copy(update={"has_exceptions": True})))
        return None

    def completed(self, formula: Formula) -> Formula:
        """The formula with just the learned parts that its column needs."""
        is_open = formula.compute(self.frame).states == State.UNUSED
        own = self.frame[formula.column]
        has_rest = not np.isin(own.states[is_open], [State.NULL, State.UNUSED]).all()
        has_blanks = formula.has_blanks and not own.present[~is_open].all()
        return formula.model_copy(update={"has_rest": has_rest, "has_blanks": has_blanks})


def entropy(codes: np.ndarray) -> float:
    shares = np.unique(codes, return_counts=True)[1] / max(len(codes), 1)
    return float(-(shares * np.log(shares)).sum())


@dataclass
class Losses:
    """The real rows whose like will not be drawn, because they break a relation that is kept."""

    search: Search

    def bear(self, is_broken: np.ndarray) -> bool:
        """Add these rows, unless some value would then lose much of its own: the frauds may be
        just the orders that were shipped before they were placed."""
        if not (is_broken & ~self._is_lost).any():
            return True
        rows = np.flatnonzero(is_broken | self._is_lost)
        for name in self.search.varying if len(rows) >= self.search.min_rows else ():
            histogram = self.search.histograms[name]
            cells = histogram.nearest_cells(self.search.frame[name][rows])
            lost = np.bincount(cells[cells >= 0], minlength=len(histogram.counts))
            if (
                (lost >= self.search.min_rows) & (lost > MAX_LOST_OF_A_VALUE * histogram.counts)
            ).any():
                return False
        self._is_lost[rows] = True
        return True

    @cached_property
    def _is_lost(self) -> np.ndarray:
        return np.zeros(self.search.rows, bool)


def sentinels(search: Search, name: str) -> np.ndarray:
    """Values that mean something by themselves: very frequent ones, and far-off frequent ends."""
    values = search.frame[name]
    distinct, counts = np.unique(values.numbers[values.present], return_counts=True)
    stands_out = counts >= MIN_SENTINEL_SHARE * counts.sum()
    if len(distinct) > 3:
        places = distinct.astype(float)
        gaps = np.diff(places)[[0, -1]]
        stands_out[[0, -1]] |= gaps > (places[-2] - places[1]) / 10
    chosen = distinct[stands_out & (counts > 1)]
    return as_numbers(chosen[np.isin(chosen, search.histograms[name].exact)])
