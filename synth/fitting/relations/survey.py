"""The state of the search: the real columns, and the relations adopted so far."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from synth.columns.values import State, Values
from synth.fitting.counted.histograms import histogram_of_rows
from synth.fitting.people import People
from synth.transform.histogram import Histogram
from synth.transform.relations.base import Formula, Rewrite, is_part, part_of
from synth.transform.relations.calendar import TimeSplit
from synth.transform.relations.plan import Plan
from synth.transform.relations.scale import Scale
from synth.transform.relations.sums import Sum

TRIAL_ROWS = 2000
# A relation counts if unrelated columns would break it in this many rows.
LEAST_CHANCE_BREAKS = 20


@dataclass
class Survey:
    """`histograms` has every column, `scales` the numbers and times, and `frame` parts as well.

    `flags` are the columns of zeros and ones, and `labels` the parts whose numbers have no order.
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
    rules: list[str] = field(default_factory=list)
    required: list[Any] = field(default_factory=list)
    unique: list[list[str]] = field(default_factory=list)

    @cached_property
    def rows(self) -> int:
        return len(next(iter(self.frame.values())))

    @cached_property
    def trial_rows(self) -> np.ndarray:
        return self.rng.choice(self.rows, min(self.rows, TRIAL_ROWS), replace=False)

    @cached_property
    def varying(self) -> list[str]:
        """The columns that are not constant once their rare values are set aside."""
        return [name for name, histogram in self.histograms.items() if len(histogram.counts) > 1]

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
        return isinstance(self.rewrites.get(column), TimeSplit)

    def depends(self, key: str, on: str) -> bool:
        inputs = self.rewrites[key].inputs if key in self.rewrites else []
        return key == on or any(self.depends(each, on) for each in inputs)

    def adopt(self, rewrite: Rewrite) -> bool:
        """Take the column from the model, unless it is taken or would be rebuilt from itself."""
        column = rewrite.column
        if column in self.rewrites or any(self.depends(key, column) for key in rewrite.inputs):
            return False
        self.rewrites[column] = rewrite
        self.frame |= rewrite.split(self.frame)
        return True

    def prove(self, formula: Formula) -> Formula | None:
        """The formula, completed for the rows that it leaves open, if every row bears it out."""
        if not formula.holds(self.trial(formula.column, *formula.sources)).all():
            return None
        if not formula.holds(self.frame).all():
            return None
        covered = np.count_nonzero(formula.compute(self.frame).states != State.UNUSED)
        return self.completed(formula) if covered >= max(self.rows / 10, 30) else None

    def completed(self, formula: Formula) -> Formula:
        """The formula with just the learned parts that its column needs."""
        is_open = formula.compute(self.frame).states == State.UNUSED
        own = self.frame[formula.column]
        has_rest = not np.isin(own.states[is_open], [State.NULL, State.UNUSED]).all()
        has_blanks = formula.has_blanks and not own.present[~is_open].all()
        return formula.model_copy(update={"has_rest": has_rest, "has_blanks": has_blanks})

    def plan(self) -> Plan:
        return Plan(
            rewrites=list(self.rewrites.values()),
            checks=self.constraints,
            supports={key: self._support(key) for key in self.rewrites if not is_part(key)},
            rules=self.rules,
            required=self.required,
            unique=self.unique,
        )

    def _support(self, column: str) -> Histogram:
        support, own = self.histograms[column], self.frame[column]
        if self.min_rows == 1 and isinstance(self.rewrites[column], Sum | TimeSplit):
            # With protection off every real value is a cell, and a computed one would hit none.
            spread = histogram_of_rows(own, 2, is_continuous=True, nullable=False)
            support = spread if spread.ranges else support
        if not support.ranges:
            return support
        # What the column is rebuilt from may lie on a finer grid than most of its own values.
        ranges = support.ranges.refined(own.numbers[own.present])
        return support.model_copy(update={"ranges": ranges})


def entropy(codes: np.ndarray) -> float:
    shares = np.unique(codes, return_counts=True)[1] / max(len(codes), 1)
    return float(-(shares * np.log(shares)).sum())
