"""A table's relations, applied in both directions."""

from functools import cached_property
from graphlib import TopologicalSorter
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field

from synth.columns.values import Allowed, Frame, State, Values
from synth.storage.stored import Stored
from synth.transform.histogram import Histogram
from synth.transform.relations.base import Formula, column_of
from synth.transform.relations.blocks import NotApplicable
from synth.transform.relations.calendar import CalendarPart, CalendarSplit
from synth.transform.relations.echoes import Echo
from synth.transform.relations.elapsed import Elapsed
from synth.transform.relations.exclusions import Exclusions
from synth.transform.relations.flags import OneHot
from synth.transform.relations.limits import Combinations, Within
from synth.transform.relations.lookups import Lookup, NullWhen
from synth.transform.relations.orderings import Gap, Ordering
from synth.transform.relations.places import Placed
from synth.transform.relations.products import Product
from synth.transform.relations.sums import ClockSum, Sum
from synth.transform.relations.unique import TakenCombinations

AnyRewrite = Annotated[
    CalendarPart
    | CalendarSplit
    | ClockSum
    | Echo
    | Elapsed
    | Gap
    | Lookup
    | NotApplicable
    | NullWhen
    | OneHot
    | Placed
    | Product
    | Sum,
    Field(discriminator="kind"),
]
Constraint = Annotated[Ordering | CalendarPart | Lookup | Sum, Field(discriminator="kind")]
RuleConstraint = Annotated[
    Combinations | NullWhen | Ordering | Sum | Within, Field(discriminator="kind")
]


class Link(NamedTuple):
    """A relation as a report names it. It holds no cell value."""

    words: str
    columns: tuple[str, ...]


class Plan(Stored):
    """`rewrites` are in the order of splitting. `supports` hold the values that each rebuilt
    column may take, which keeps a relation from bringing back a protected one.

    The spec's rules are `rules` in words, and `required` and `unique` in effect. `constraints` were
    discovered, and may be given up if a model can hardly meet them. So may `exclusions`, which
    are no part of `passes`: drawing again would thin out the rare values in them.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    rewrites: list[AnyRewrite] = []
    constraints: list[Constraint] = Field(default=[], alias="checks")
    exclusions: Exclusions = Exclusions()
    supports: dict[str, Histogram] = {}
    rules: list[str] = []
    required: list[RuleConstraint] = []
    unique: list[list[str]] = []

    def describe(self) -> list[str]:
        declared = set(map(_subject, self.required)) - {None}
        found = [
            one for one in (*self.rewrites, *self.constraints) if _subject(one) not in declared
        ]
        told = [relation.describe() for relation in found]
        return list(dict.fromkeys([*self.rules, *filter(None, told), *self.exclusions.describe()]))

    def split(self, columns: Frame) -> dict[str, Values]:
        """The columns, and every part of them."""
        frame = dict(columns)
        for rewrite in self.rewrites:
            frame |= rewrite.split(frame)
        return frame

    def join(
        self, learned: Frame, rng: np.random.Generator | None = None
    ) -> tuple[dict[str, Values], np.ndarray]:
        """The frame with every column rebuilt, and which of its rows have only valid values.

        With `rng`, the rows are freshly drawn, and a day that cannot be is drawn again.
        """
        frame = dict(learned)
        is_valid = np.ones(len(next(iter(frame.values()))), bool)
        for rewrite in self.joining_order:
            if rng and isinstance(rewrite, CalendarSplit) and self._has_free_day(rewrite):
                frame[rewrite.day] = rewrite.possible_days(
                    frame, self.supports[rewrite.column], rng
                )
            joined = frame[rewrite.column] = rewrite.join(frame)
            if rewrite.column in self.supports:
                is_valid &= self.supports[rewrite.column].supports(joined)
        return frame, is_valid

    def passes(self, frame: Frame) -> list[np.ndarray]:
        """For each of `constraints` and then of `required`, the rows that pass it."""
        return [constraint.holds(frame) for constraint in (*self.constraints, *self.required)]

    @property
    def orderings(self) -> list[Ordering]:
        return [one for one in (*self.constraints, *self.required) if isinstance(one, Ordering)]

    def taken_combinations(self, block: int, blocks: int) -> TakenCombinations:
        """What keeps the `unique` rules in block number `block` of a sample."""
        return TakenCombinations(self.unique, block, blocks)

    def breaches(self, frame: Frame) -> np.ndarray:
        """For each row of a split frame, how many relations and supports it breaks."""
        broken = [~passed for passed in self.passes(frame)]
        broken += self.exclusions.breaks(frame).values()
        for rewrite in self.rewrites:
            actual, joined = frame[rewrite.column], rewrite.join(frame)
            kept = joined.equals(actual) | (actual.states == State.UNUSED)
            if isinstance(rewrite, Formula):
                kept |= joined.present & rewrite.agrees(joined, actual, frame)
            if rewrite.column in self.supports:
                kept &= self.supports[rewrite.column].supports(actual)
            broken.append(~kept)
        return np.sum(broken, axis=0)

    def breaks(self, columns: Frame) -> dict[Link, np.ndarray]:
        """For each relation that was found, the rows of any table that break it."""
        frame, broken = self.split(columns), {}
        for one in (*self.rewrites, *self.constraints):
            match one:
                case Formula():
                    names = (column_of(key) for key in (one.column, *one.sources))
                    broken[Link(one.words(), tuple(names))] = ~one.holds(frame)
                case Ordering():
                    broken[Link(one.describe(), (one.lower, one.upper))] = ~one.holds(frame)
                case OneHot() if words := one.describe():
                    broken[Link(words, tuple(one.members))] = ~one.holds(frame)
        for pair, rows in self.exclusions.breaks(frame).items():
            broken[Link(pair.describe(), (pair.first, pair.second))] = rows
        return broken

    def narrow(self, conditions: dict[str, Allowed]) -> dict[str, Allowed]:
        """The conditions, and those that they imply for what the columns are rebuilt from."""
        narrowed = dict(conditions)
        for rewrite in reversed(self.joining_order):
            if rewrite.column in narrowed:
                for key, allowed in rewrite.narrow(narrowed[rewrite.column]).items():
                    narrowed[key] = narrowed[key] & allowed if key in narrowed else allowed
        return narrowed

    def depends(self, key: str, on: str) -> bool:
        """Whether the key is `on`, or is rebuilt from it."""
        inputs = (each for one in self.rewrites if one.column == key for each in one.inputs)
        return key == on or any(self.depends(each, on) for each in inputs)

    def _has_free_day(self, split: CalendarSplit) -> bool:
        """Whether its day can change and leave every other relation true."""
        others = (one for one in self.rewrites if one is not split)
        is_shared = any(split.day in (one.column, *one.inputs) for one in others)
        return split.column in self.supports and not is_shared

    @cached_property
    def joining_order(self) -> list[AnyRewrite]:
        by_column = {rewrite.column: rewrite for rewrite in self.rewrites}
        graph = {column: rewrite.inputs for column, rewrite in by_column.items()}
        return [by_column[k] for k in TopologicalSorter(graph).static_order() if k in by_column]


def _subject(relation: Stored) -> tuple[str, ...] | None:
    """What a declared relation shares with the same one discovered, though their words differ."""
    match relation:
        case NullWhen():
            return relation.kind, column_of(relation.column), relation.source
        case NotApplicable() if relation.state == State.NULL:
            return "null when", column_of(relation.column), relation.sources[0]
        case Ordering():
            return relation.kind, relation.lower, relation.upper
        case Sum():
            return relation.kind, *sorted([relation.column, *relation.sources])
    return None
