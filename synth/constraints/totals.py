"""A column that sums or counts a row's children, as an order's total does its lines."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from typing import Literal

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.constraints.base import Formula
from synth.constraints.joined_search import MIN_FAMILIES, JoinedSearch, rounding_slack
from synth.context.keys import children_key, shown

MIN_SHARE_MET = 0.99


class Total(Formula):
    """The `sources` are a sum over the children and their count. `ratio` turns the sum's ticks into
    the column's. `childless` is the state of a row that has no children, unless that is learned."""

    kind: Literal["total"] = "total"
    ratio: Fraction
    childless: State | None = None

    def compute(self, frame: Frame) -> Values:
        own, sums, counts = (frame[key] for key in self.subjects)
        numbers = sums.numbers * float(self.ratio)
        numbers = numbers if own.numbers.dtype.kind == "f" else np.rint(numbers).astype(np.int64)
        childless = State.UNUSED if self.childless is None else self.childless
        total = Values.of(numbers).marked(~own.present, State.UNUSED)
        return total.marked(counts.numbers == 0, childless)

    def agrees(self, computed: Values, actual: Values, frame: Frame) -> np.ndarray:
        """Each term may have been rounded."""
        slack = rounding_slack(actual.numbers[actual.present]) * frame[self.sources[1]].numbers
        return np.asarray(np.abs(computed.numbers - actual.numbers) <= slack)

    def words(self) -> str:
        verb = "counts" if self.sources[0] == self.sources[1] else "is"
        return f"{shown(self.column)} {verb} {shown(self.sources[0])}"


def find_totals(real: JoinedSearch, children: JoinedSearch) -> list[Total]:
    if not children.are_many(children.places > 0, MIN_FAMILIES):
        return []
    counts = real[children_key(children.name)]
    found = (next(_totals(real, children, column, counts), None) for column in real.numbers)
    return [total for total in found if total]


def _totals(
    real: JoinedSearch, children: JoinedSearch, column: str, counts: Values
) -> Iterator[Total]:
    """Of a count, then of one column, then of the product of two."""
    own, has_children = real[column], counts.numbers > 0
    several = own.present & (counts.numbers > 1) & (own.numbers != 0)
    if not real.are_many(several, MIN_FAMILIES) or len(np.unique(own.numbers[several])) < 2:
        return
    for factors in (one for size in range(3) for one in combinations(children.numbers, size)):
        total = Total(
            column=column,
            sources=[children_key(children.name, factors), children_key(children.name)],
            ratio=math.prod(children.scales[f].unit for f in factors) / real.scales[column].unit,
        )
        is_met = total.holds(real)
        if min(is_met[several].mean(), is_met[own.present & has_children].mean()) >= MIN_SHARE_MET:
            yield total.model_copy(update={"childless": _state_of_all(own[~has_children])})


def _state_of_all(values: Values) -> State | None:
    """If all are zero, or all are null."""
    states = () if values.numbers.any() else (State.PRESENT, State.NULL)
    return next((state for state in states if (values.states == state).all()), None)
