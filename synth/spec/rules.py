"""Rules that the owner of a table declares, and that every sampled row keeps."""

import re
from abc import abstractmethod
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from synth.errors import InputError
from synth.spec.base import Section, suggestion


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _typed(value: Any) -> Any:
    """Values are read against their column's type, so they are held as a person types them."""
    return value if value is None else str(value)


Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
Typed = Annotated[str | None, BeforeValidator(_typed)]


class BaseRule(Section):
    tolerance: float = Field(default=0.01, ge=0, lt=1)
    """The share of source rows that may break the rule. They are counted, and not learned from."""

    @property
    @abstractmethod
    def columns(self) -> list[str]: ...

    @property
    def names(self) -> list[str]:
        """Its columns, and that of its condition."""
        return self.columns

    @abstractmethod
    def describe(self) -> str:
        """The rule in words, with no value that the spec does not give."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("it names one column twice")
        return self


class RangeRule(BaseRule):
    range: str
    min: Typed = None
    max: Typed = None

    @model_validator(mode="after")
    def _has_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a range needs min, max or both")
        return self

    @property
    def columns(self) -> list[str]:
        return [self.range]

    def describe(self) -> str:
        low = "" if self.min is None else f"{self.min} <= "
        return f"{low}{self.range!r}" + ("" if self.max is None else f" <= {self.max}")


class OrderRule(BaseRule):
    order: list[str] = Field(min_length=2)
    """Columns from lowest to highest."""
    strict: bool = False

    @property
    def columns(self) -> list[str]:
        return self.order

    def describe(self) -> str:
        return (" < " if self.strict else " <= ").join(map(repr, self.order))


class SumRule(BaseRule):
    sum: Names
    minus: Annotated[list[str], BeforeValidator(_listed)] = []
    equals: str

    @property
    def columns(self) -> list[str]:
        return [*self.sum, *self.minus, self.equals]

    def describe(self) -> str:
        terms = [" + ".join(map(repr, self.sum)), *map(repr, self.minus)]
        return f"{self.equals!r} = {' - '.join(terms)}"


class CombinationRule(BaseRule):
    combination: list[str] = Field(min_length=2)
    allowed: list[list[Typed]] | None = Field(default=None, min_length=1)
    """The combinations that may occur; by default, those that enough source rows hold."""

    @model_validator(mode="after")
    def _rows_are_whole(self) -> Self:
        if any(len(row) != len(self.combination) for row in self.allowed or []):
            raise ValueError(f"each allowed combination needs {len(self.combination)} values")
        return self

    @property
    def columns(self) -> list[str]:
        return self.combination

    def describe(self) -> str:
        origin = "the spec allows" if self.allowed else "the source has"
        return f"{', '.join(map(repr, self.combination))} occur only in combinations that {origin}"


class NullRule(BaseRule):
    null_in: str
    when: str
    """A condition such as `status=open`."""
    exactly: bool = False
    """The column also has a value wherever the condition is not met."""

    @property
    def columns(self) -> list[str]:
        return [self.null_in]

    @property
    def names(self) -> list[str]:
        return [self.null_in, re.split("[<>=]|!=", self.when)[0].strip()]

    def describe(self) -> str:
        return f"{self.null_in!r} is null {'exactly ' * self.exactly}when {self.when}"


class UniqueRule(BaseRule):
    unique: Names

    @property
    def columns(self) -> list[str]:
        return self.unique

    def describe(self) -> str:
        return f"no two rows share {' and '.join(map(repr, self.unique))}"


AnyRule = RangeRule | OrderRule | SumRule | CombinationRule | NullRule | UniqueRule
_KINDS: dict[str, type[AnyRule]] = {
    "range": RangeRule,
    "order": OrderRule,
    "sum": SumRule,
    "combination": CombinationRule,
    "null_in": NullRule,
    "unique": UniqueRule,
}


def _parse_rule(data: Any) -> Any:
    """Choose the kind first, so that an error is about this rule and not about the five others."""
    if isinstance(data, BaseRule):
        return data
    keys = list(data) if isinstance(data, dict) else []
    for key in keys:
        if key in _KINDS:
            return _KINDS[key].parse(data)
    raise InputError(f"unknown kind of rule; {suggestion(str(keys[0]) if keys else '', _KINDS)}")


Rule = Annotated[AnyRule, BeforeValidator(_parse_rule)]
