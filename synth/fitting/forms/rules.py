"""A rule that speaks of a column as the source writes it keeps that column as it is."""

import re
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from synth.columns import arrow
from synth.spec.rules import AnyRule, CombinationRule, NullRule, OrderRule, RangeRule, SumRule
from synth.transform.forms.written import Written

_PACKED_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])([0-2][1-9]|[123]0|31)"
_NUMBER = r"-?\d+(\.\d*)?([eE][-+]?\d+)?"


def named_as_written(
    rules: Sequence[AnyRule], steps: Mapping[str, Written], schema: pa.Schema
) -> set[str]:
    """Of the columns that `steps` would type, those on which a rule would then make no sense."""
    numbers = {field.name for field in schema if arrow.is_number(field.type)}
    return {name for rule in rules for name in _clashing(rule, steps, numbers) if name in steps}


def _clashing(rule: AnyRule, steps: Mapping[str, Written], numbers: set[str]) -> Iterator[str]:
    named_numbers = numbers.intersection(rule.columns)
    match rule:
        case CombinationRule() if rule.allowed:
            yield from rule.columns
        case SumRule():
            yield from named_numbers
        case OrderRule() if named_numbers - set(steps):
            yield from named_numbers
        case RangeRule() if not all(map(_is_date, filter(None, (rule.min, rule.max)))):
            yield from named_numbers
        case NullRule():
            yield from (name for name, step in steps.items() if _quotes_a_cell(rule.when, step))


def _is_date(bound: str) -> bool:
    """20240131 is an ISO date too."""
    return bool(re.fullmatch(_PACKED_DATE, bound) or not re.fullmatch(_NUMBER, bound))


def _quotes_a_cell(condition: str, step: Written) -> bool:
    found = re.fullmatch(rf"\s*{re.escape(step.name)}\s*[<>!=]+\s*(.*?)\s*", condition)
    if not found or found[1] == "null":
        return False
    plain = r"\d{4}-\d\d-\d\d.*|\d\d:[\d:]+" if pa.types.is_temporal(step.writing.type) else _NUMBER
    return not re.fullmatch(plain, found[1])
