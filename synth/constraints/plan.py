"""A table's constraints, applied in both directions."""

from collections.abc import Collection
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field

from synth.columns.values import Allowed, Frame, State, Values
from synth.constraints.balances import Balance
from synth.constraints.base import Constraint, Formula, Label, depends
from synth.constraints.calendar_parts import CalendarPart
from synth.constraints.calendar_splits import CalendarSplit
from synth.constraints.clock_sums import ClockSum
from synth.constraints.declared.drawing import WhileDrawing
from synth.constraints.echoes import Echo
from synth.constraints.elapsed import Elapsed
from synth.constraints.equalities import Equality
from synth.constraints.exclusions import Exclusions
from synth.constraints.extremes import Extreme
from synth.constraints.gaps import Gap
from synth.constraints.group_ranges import GroupRange
from synth.constraints.limits import Combinations, Within
from synth.constraints.lookups import Lookup
from synth.constraints.not_applicable import NotApplicable, NullWhen
from synth.constraints.one_hots import OneHot
from synth.constraints.orderings import Ordering
from synth.constraints.products import Product
from synth.constraints.sibling_totals import SiblingTotal
from synth.constraints.sums import Sum
from synth.constraints.totals import Total
from synth.constraints.unique import TakenCombinations
from synth.constraints.unique_sets import UniqueSet
from synth.context.keys import column_of
from synth.encoding.histogram import Histogram
from synth.storage.stored import Stored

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
    | GroupRange
    | Product
    | Sum,
    Field(discriminator="kind"),
]
FoundConstraint = Annotated[Ordering | CalendarPart | Lookup | Sum, Field(discriminator="kind")]
RuleConstraint = Annotated[
    Combinations | NullWhen | Ordering | Sum | Within, Field(discriminator="kind")
]
AcrossRows = Annotated[
    Balance
    | Combinations
    | Equality
    | Exclusions
    | Extreme
    | NullWhen
    | Ordering
    | SiblingTotal
    | Sum
    | Total
    | Within,
    Field(discriminator="kind"),
]


class Plan(Stored):
    """`rewrites` are in the order of splitting. `supports` hold the values that each rebuilt
    column may take, which keeps a constraint from bringing back a protected one.

    The spec's rules are `rules` in words, and `required` and `unique` in effect. `constraints` were
    discovered, and may be given up if a model can hardly meet them. So may `exclusions`, which
    are no part of `passes`: drawing again would thin out the rare values in them.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    rewrites: list[AnyRewrite] = []
    constraints: list[FoundConstraint] = Field(default=[], alias="checks")
    exclusions: Exclusions = Exclusions()
    supports: dict[str, Histogram] = {}
    rules: list[str] = []
    required: list[RuleConstraint] = []
    unique: list[list[str]] = []
    unique_sets: list[UniqueSet] = []
    """Those that were found in a flat table."""
    declared: WhileDrawing = WhileDrawing()

    def describe(self) -> list[str]:
        declared = set(map(_identity, self.required)) - {None}
        found = [
            one for one in (*self.rewrites, *self.constraints) if _identity(one) not in declared
        ]
        told = [line for one in (*found, self.exclusions) for line in one.describe()]
        return list(dict.fromkeys([*self.rules, *told, *(one.words() for one in self.unique_sets)]))

    @property
    def listed_keys(self) -> set[str]:
        every = (*self.rewrites, *self.constraints, *self.required, self.exclusions)
        return {key for one in every for key in one.listed_keys}

    @property
    def by_column(self) -> dict[str, AnyRewrite]:
        return {rewrite.column: rewrite for rewrite in self.rewrites}

    def depends(self, key: str, on: str) -> bool:
        return depends(self.by_column, key, on)

    def without(self, columns: Collection[str]) -> "Plan":
        """A plan that leaves these columns as it finds them."""
        kept = [rewrite for rewrite in self.rewrites if column_of(rewrite.column) not in columns]
        return Plan.model_validate(self.model_dump() | {"rewrites": kept})

    def unchecked(self, columns: Collection[str]) -> "Plan":
        """A plan with no support and no constraint that reads these columns."""

        def is_kept(*keys: str) -> bool:
            return not any(self.depends(key, on) for key in keys for on in columns)

        supports = {key: one for key, one in self.supports.items() if is_kept(key)}
        found, required = (
            [one for one in own if is_kept(*one.subjects)]
            for own in (self.constraints, self.required)
        )
        kept = {"supports": supports, "constraints": found, "required": required}
        return self.model_copy(update=kept)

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

    def taken_combinations(self, block: int, blocks: int, total: int = 0) -> TakenCombinations:
        """What keeps learned columns unique in block number `block` of a sample of `total` rows."""
        found = [one.columns for one in self.unique_sets if one.most_rows and one.is_kept_in(total)]
        return TakenCombinations(self.unique + self.declared.groups, block, blocks, found)

    def breaches(self, frame: Frame) -> np.ndarray:
        """For each row of a split frame, how many constraints and supports it breaks."""
        broken = [~passed for passed in self.passes(frame)]
        broken += self.exclusions.violations(frame).values()
        for rewrite in self.rewrites:
            actual, joined = frame[rewrite.column], rewrite.join(frame)
            kept = joined.equals(actual) | (actual.states == State.UNUSED)
            if isinstance(rewrite, Formula):
                kept |= joined.present & rewrite.agrees(joined, actual, frame)
            if rewrite.column in self.supports:
                kept &= self.supports[rewrite.column].supports(actual)
            broken.append(~kept)
        return np.sum(broken, axis=0)

    def violations(self, columns: Frame) -> dict[Label, np.ndarray]:
        """For each constraint that was found, the rows of any table that break it."""
        frame, found = self.split(columns), (*self.rewrites, *self.constraints, self.exclusions)
        return {label: rows for one in found for label, rows in one.violations(frame).items()}

    def narrow(self, conditions: dict[str, Allowed]) -> dict[str, Allowed]:
        """The conditions, and those that they imply for what the columns are rebuilt from."""
        narrowed = dict(conditions)
        for rewrite in reversed(self.joining_order):
            if rewrite.column in narrowed:
                for key, allowed in rewrite.narrow(narrowed[rewrite.column]).items():
                    narrowed[key] = narrowed[key] & allowed if key in narrowed else allowed
        return narrowed

    def _has_free_day(self, split: CalendarSplit) -> bool:
        """Whether its day can change and leave every other constraint true."""
        others = (one for one in self.rewrites if one is not split)
        is_shared = any(split.day in (one.column, *one.inputs) for one in others)
        return split.column in self.supports and not is_shared

    @cached_property
    def joining_order(self) -> list[AnyRewrite]:
        by_column = self.by_column
        graph = {column: rewrite.inputs for column, rewrite in by_column.items()}
        return [by_column[k] for k in TopologicalSorter(graph).static_order() if k in by_column]


def _identity(constraint: Constraint) -> tuple[str, ...] | None:
    """What a declared constraint shares with the same one discovered, though their words differ."""
    match constraint:
        case NullWhen():
            return constraint.kind, column_of(constraint.column), constraint.source
        case NotApplicable() if constraint.state == State.NULL:
            return "null when", column_of(constraint.column), constraint.sources[0]
        case Ordering():
            return constraint.kind, constraint.lower, constraint.upper
        case Sum():
            return constraint.kind, *sorted([constraint.column, *constraint.sources])
    return None
