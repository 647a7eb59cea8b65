"""A spec's rules as constraints on drawn rows, in the terms of given columns."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from synth.columns.people import People, count_holders
from synth.columns.values import Allowed, Frame, State, row_hashes
from synth.constraints.cells import Cells
from synth.constraints.limits import Combinations, Within
from synth.constraints.not_applicable import NullWhen
from synth.constraints.orderings import Ordering
from synth.constraints.plan import RuleConstraint
from synth.constraints.sums import Sum
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Columns
from synth.encoding.conditions import condition, split_condition
from synth.encoding.numbers import NumberFormat
from synth.encoding.scale import Scale
from synth.errors import InputError
from synth.spec.base import suggestion
from synth.spec.rules import AnyRule, CombinationRule, NullRule, OrderRule, RangeRule, SumRule
from synth.storage.stored import as_numbers


def rule_error(rule: AnyRule, cause: object) -> InputError:
    return InputError(f"rules: {rule.describe()}: {cause}")


def named_columns(rule: AnyRule, names: list[str]) -> list[str]:
    """Every column that the rule reads, each of which must be among `names`."""
    named = [rule.null_in, _when(rule, names)[0]] if isinstance(rule, NullRule) else rule.columns
    for name in named:
        if name not in names:
            raise rule_error(rule, f"there is no column {name!r}; {suggestion(name, names)}")
    if isinstance(rule, NullRule) and named[0] == named[1]:
        raise rule_error(rule, "the condition must be on another column.")
    return named


def _when(rule: NullRule, names: Collection[str]) -> tuple[str, str, str]:
    if not (parts := split_condition(rule.when.strip(), names)):
        raise rule_error(rule, "write when as COLUMN=VALUE, or the like with < <= > >= or !=.")
    return parts


@dataclass(frozen=True)
class RuleReader:
    """A combination rule that lists none allows those that `min_rows` people hold in `frame`."""

    columns: Columns
    frame: Frame
    min_rows: int = 1
    people: People = None

    def constraints(self, rule: AnyRule) -> list[RuleConstraint]:
        """All must hold. A `unique` rule has none, as it is not about single rows."""
        try:
            match rule:
                case RangeRule():
                    return [self._within(rule)]
                case OrderRule():
                    return [self._ordering(*pair, rule.strict) for pair in pairwise(rule.order)]
                case SumRule():
                    return [next(self.solved_sums(rule))]
                case CombinationRule():
                    return [self._combinations(rule)]
                case NullRule():
                    return [self._null_when(rule)]
            return []
        except InputError as error:
            raise rule_error(rule, error) from None

    def solved_sums(self, rule: SumRule) -> Iterator[Sum]:
        """The sum, solved for each column whose grid is fine enough to hold the result."""
        signs = {rule.equals: -1} | dict.fromkeys(rule.sum, 1) | dict.fromkeys(rule.minus, -1)
        scales = {name: self._scale(name) for name in signs}
        if len({scale.measures == "number" for scale in scales.values()}) > 1:
            raise InputError("numbers cannot be added to times.")
        unrounded = [name for name in signs if self.frame[name].numbers.dtype.kind == "f"]
        finest = min(scale.unit for scale in scales.values())
        for column in unrounded or [name for name in signs if scales[name].unit == finest]:
            sources = [name for name in signs if name != column]
            shown = [-signs[name] * signs[column] for name in sources]
            ratios = [scales[name].unit / scales[column].unit for name in sources]
            number = float if unrounded else int
            yield Sum(
                column=column,
                sources=sources,
                has_blanks=True,
                factors=[number(sign * ratio) for sign, ratio in zip(shown, ratios, strict=True)],
                constant=0,
                shown_factors=shown,
                slack=max((self._rounding(name) for name in unrounded), default=0.0),
            )

    def _rounding(self, name: str) -> float:
        kind = self.columns.plain_type(name)
        return max(4 * float(np.finfo(kind.to_pandas_dtype()).eps), 1e-12)

    def _within(self, rule: RangeRule) -> Within:
        name, allowed = self._learned(rule.range), Allowed(states=frozenset(State))
        for operator, bound in ((">=", rule.min), ("<=", rule.max)):
            if bound is not None:
                allowed &= condition(name, operator, bound, self.columns)
        if not allowed.has_numbers:
            raise InputError("min is above max.")
        blank = {State.NULL, State.NAN}
        return Within(column=name, cells=Cells.of(replace(allowed, states=allowed.states | blank)))

    def _ordering(self, lower: str, upper: str, is_strict: bool) -> Ordering:
        low, high = self._scale(lower), self._scale(upper)
        if not low.compares_with(high):
            raise InputError(f"a {low.measures} cannot be compared with a {high.measures}.")
        return Ordering(
            lower=lower, upper=upper, lower_scale=low, upper_scale=high, is_strict=is_strict
        )

    def _combinations(self, rule: CombinationRule) -> Combinations:
        names = list(map(self._learned, rule.combination))
        if rule.allowed is None:
            rows = self._common_rows(names)
            return Combinations(listed={name: self.frame[name].numbers[rows] for name in names})
        read = [list(map(self._number, names, row)) for row in rule.allowed]
        known = [row for row in read if None not in row]
        listed = {name: as_numbers([row[at] for row in known]) for at, name in enumerate(names)}
        return Combinations(listed=listed)

    def _common_rows(self, names: list[str]) -> np.ndarray:
        """One row for each combination that enough people hold."""
        columns = [self.frame[name] for name in names]
        _, first, codes = np.unique(row_hashes(columns), return_index=True, return_inverse=True)
        rows = first[count_holders(codes, self.people) >= self.min_rows]
        return rows[np.logical_and.reduce([column.present[rows] for column in columns])]

    def _number(self, name: str, typed: str | None) -> int | float | None:
        allowed = self._condition(name, "=", "null" if typed is None else typed)
        return allowed.low if allowed.has_numbers else None

    def _null_when(self, rule: NullRule) -> NullWhen:
        source, operator, typed = _when(rule, self.columns.formats)
        when = Cells.of(self._condition(source, operator, typed))
        return NullWhen(column=rule.null_in, source=source, when=when, is_exact=rule.exactly)

    def _condition(self, name: str, operator: str, typed: str) -> Allowed:
        """Unlike a request for rows, a rule may name a category that no row at hand holds."""
        try:
            return condition(name, operator, typed, self.columns)
        except InputError:
            is_text = pa.types.is_large_string(self.columns.plain_type(name))
            is_flag = typed.strip().lower() in ("true", "false")
            is_category = isinstance(self.columns.formats[name], CategoryFormat)
            if not (is_category and (is_text or is_flag) and operator in ("=", "!=")):
                raise
        self._learned(name)
        return Allowed.just() if operator == "=" else Allowed(states=frozenset({State.OTHER}))

    def _learned(self, name: str) -> str:
        if name in self.columns.fakers:
            raise InputError(
                f"the values of {name!r} are made up. Give it the role number or category."
            )
        return name

    def _scale(self, name: str) -> Scale:
        form = self.columns.formats[self._learned(name)]
        if not isinstance(form, NumberFormat):
            raise InputError(f"{name!r} holds neither numbers nor times.")
        return Scale.of(self.columns.plain_type(name), form)
