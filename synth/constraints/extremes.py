"""A column that is the first, last, least or greatest of a row's children's."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Literal

import numpy as np

from synth.columns.values import Frame, State, Values, dense_codes
from synth.constraints.base import Formula
from synth.constraints.counterparts import Counterpart
from synth.constraints.joined_search import MAX_NUMBERS, MIN_FAMILIES, JoinedSearch
from synth.constraints.totals import MIN_SHARE_MET
from synth.context.keys import Pick, picked_key, shown


class Extreme(Formula):
    """A row with no such child, or with no value of its own, stays as it was drawn."""

    kind: Literal["extreme"] = "extreme"
    counterpart: Counterpart

    def compute(self, frame: Frame) -> Values:
        return self.counterpart.read(frame).marked(~frame[self.column].present, State.UNUSED)

    def words(self) -> str:
        return f"{shown(self.column)} is {shown(self.sources[0])}"


def find_extremes(real: JoinedSearch, children: JoinedSearch) -> Iterator[Extreme]:
    """At most one for each column."""
    ours, theirs = real.columns[real.name], real.columns[children.name]
    picked = cache(lambda name, pick: real[picked_key(children.name, pick, name)])
    if not children.places.any():
        return
    for column in list(ours.formats)[: 2 * MAX_NUMBERS]:
        own, codes = real[column], dense_codes(real[column])
        is_unusual = codes != np.bincount(codes).argmax()
        for name, pick in product(list(theirs.formats)[: 2 * MAX_NUMBERS], Pick):
            key = picked_key(children.name, pick, name)
            is_meant = name in children.scales if pick.is_by_value else not children.is_sorted
            if not (is_meant and (other := Counterpart.of(key, (theirs, name), (ours, column)))):
                continue
            values = other.read({key: picked(name, pick)})
            # Only children that differ tell one pick from another, and from a copy of the parent.
            differ = ~picked(name, pick).equals(picked(name, pick.opposite))
            covered, is_met = own.present & values.present, own.equals(values)
            if real.are_many(covered & differ & is_unusual, MIN_FAMILIES) and all(
                is_met[rows].mean() >= MIN_SHARE_MET for rows in (covered, covered & differ)
            ):
                yield Extreme(column=column, sources=[key], counterpart=other)
                break
