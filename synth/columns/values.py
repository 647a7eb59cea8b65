"""A column between Arrow and tensors: exact numbers, and a state for each cell that has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np


class State(IntEnum):
    PRESENT = 0
    NULL = 1
    NAN = 2
    POSITIVE_INFINITY = 3
    NEGATIVE_INFINITY = 4
    OTHER = 5
    """Text that is too rare to keep, and that a placeholder or a made-up value stands in for."""
    UNUSED = 6
    """A part that this row does not need, such as the weekday of a null timestamp."""
    UNKNOWN = 7
    """A value that the model cannot hold. It is imputed going in, and redrawn coming out."""
    SENTINEL = 8
    """The first of the states that each stand for one exact value, such as 9999-12-31."""
    ECHO = 127
    """The last of the states that each say that a cell equals another column's."""


@dataclass(frozen=True)
class Values:
    """`numbers` are ticks of the column's unit, plain floats, or level numbers. 0 where absent."""

    numbers: np.ndarray
    states: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Values":
        return cls(numbers, np.zeros(len(numbers), np.int8))

    @cached_property
    def present(self) -> np.ndarray:
        return self.states == State.PRESENT.value

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: np.ndarray | slice) -> "Values":
        return Values(self.numbers[rows], self.states[rows])

    def marked(self, rows: np.ndarray, state: int | np.ndarray) -> "Values":
        """A copy in which the masked rows have `state` in place of what they held."""
        states = np.where(rows, state, self.states).astype(np.int8)
        return Values(np.where(rows, 0, self.numbers), states)

    def replaced(self, rows: np.ndarray, other: "Values") -> "Values":
        numbers = np.where(rows, other.numbers, self.numbers)
        return Values(numbers, np.where(rows, other.states, self.states))

    def equals(self, other: "Values") -> np.ndarray:
        return (self.states == other.states) & (self.numbers == other.numbers)


Frame = Mapping[str, Values]


def concatenated(frames: Sequence[Frame]) -> dict[str, Values]:
    return {
        key: Values(
            np.concatenate([frame[key].numbers for frame in frames]),
            np.concatenate([frame[key].states for frame in frames]),
        )
        for key in frames[0]
    }


def dense_codes(values: Values) -> np.ndarray:
    """A small whole number for each distinct value or state; values keep their order."""
    ranks = np.unique(values.numbers, return_inverse=True)[1]
    return np.where(values.present, ranks + 128, values.states)


def any_null(columns: Sequence[Values]) -> np.ndarray:
    return np.logical_or.reduce([column.states == State.NULL for column in columns])


def row_hashes(columns: Sequence[Values]) -> np.ndarray:
    """64 bits for each row, the same in every process."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        numbers = column.numbers
        if numbers.dtype == object:
            numbers = (numbers % 2**64).astype(np.uint64)
        for word in ((numbers + 0).view(np.uint64), column.states.astype(np.uint64)):  # -0.0 is 0.0
            hashes = _mixed(hashes ^ word)
    return hashes


def _mixed(words: np.ndarray) -> np.ndarray:
    """The SplitMix64 step."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> 31)


@dataclass(frozen=True)
class Allowed:
    """The cells that meet a condition: numbers in [low, high], and cells in one of `states`."""

    low: int | float = -np.inf
    high: int | float = np.inf
    only: frozenset[int | float] | None = None
    excluded: frozenset[int | float] = frozenset()
    states: frozenset[int] = field(default_factory=frozenset)

    @classmethod
    def just(cls, *states: int) -> "Allowed":
        return cls(only=frozenset(), states=frozenset(states))

    @property
    def has_numbers(self) -> bool:
        return self.low <= self.high and self.only != frozenset()

    def __and__(self, other: "Allowed") -> "Allowed":
        sets = [only for only in (self.only, other.only) if only is not None]
        return Allowed(
            max(self.low, other.low),
            min(self.high, other.high),
            frozenset.intersection(*sets) if sets else None,
            self.excluded | other.excluded,
            self.states & other.states,
        )

    def meets(self, values: Values) -> np.ndarray:
        numbers = values.numbers
        met = (numbers >= self.low) & (numbers <= self.high)
        if self.only is not None:
            met &= np.isin(numbers, np.array(list(self.only), numbers.dtype))
        if self.excluded:
            met &= ~np.isin(numbers, np.array(list(self.excluded), numbers.dtype))
        return np.where(values.present, met, np.isin(values.states, list(self.states)))


ANY = Allowed(states=frozenset(range(128)))
