"""The two ways to keep a relation.

A rewrite takes a column away from the model and rebuilds it from other columns and from parts
of its own, so the relation holds by construction. A constraint is tested on each drawn row, and
rows that fail are drawn again.
"""

from abc import ABC, abstractmethod

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.storage.stored import Stored

_SEPARATOR = "\x1f\x1e"


def part_of(column: str, part: str) -> str:
    """The key in a frame of one part of a column."""
    return f"{column}{_SEPARATOR}{part}"


def column_of(key: str) -> str:
    return key.partition(_SEPARATOR)[0]


def is_part(key: str) -> bool:
    return _SEPARATOR in key


def shown(key: str) -> str:
    column, *parts = key.split(_SEPARATOR)
    return f"the time of day of {column!r}" if parts[-1:] == ["clock"] else repr(column)


class Rewrite(Stored, ABC):
    column: str

    @property
    @abstractmethod
    def inputs(self) -> list[str]:
        """The keys that `join` reads: other columns, and this one's parts."""

    @abstractmethod
    def split(self, frame: Frame) -> dict[str, Values]:
        """The parts that the model learns in the column's place."""

    @abstractmethod
    def join(self, frame: Frame) -> Values:
        """The column, rebuilt; UNKNOWN in rows whose inputs make no valid value."""

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        """Conditions that the inputs must meet for the column to meet `allowed`.

        They need not be enough: they only spare draws that the final test would throw away.
        """
        return {}

    def describe(self) -> str | None:
        """The relation in words, with no cell value; None if it is only a way to encode."""
        return None


class Formula(Rewrite):
    """A column computed from `sources`. Where that cannot be done it is null, or with `has_rest`
    takes a value that the model learns. With `has_blanks` it can be null in any other row too.

    With `has_exceptions` the model learns which rows depart from the formula, and the column as
    a whole to fill them from. So their rate and their causes are kept, and none of them is stored.
    """

    sources: list[str]
    has_rest: bool = False
    has_blanks: bool = False
    has_exceptions: bool = False

    @abstractmethod
    def compute(self, frame: Frame) -> Values:
        """The column; UNUSED in rows that the formula does not cover."""

    @property
    def inputs(self) -> list[str]:
        parts = [self._rest] * self.has_rest + [self._blanks] * self.has_blanks
        return self.sources + parts + [self._own, self.exception] * self.has_exceptions

    @property
    def exception(self) -> str:
        """The part that is 1 in the rows that depart from the formula."""
        return part_of(self.column, "exception")

    @abstractmethod
    def words(self) -> str:
        """The formula in words, with no cell value."""

    def describe(self) -> str:
        return self.words() + ", with exceptions" * self.has_exceptions

    def split(self, frame: Frame) -> dict[str, Values]:
        own, parts = frame[self.column], {}
        if self.has_rest:
            covered = self.compute(frame).states != State.UNUSED
            parts[self._rest] = own.marked(covered, State.UNUSED)
        if self.has_blanks:
            parts[self._blanks] = Values(np.zeros(len(own), np.int64), own.states)
        if self.has_exceptions:
            parts.setdefault(self._own, own)
            parts[self.exception] = Values.of((~self.holds(frame)).astype(np.int64))
        return parts

    def join(self, frame: Frame) -> Values:
        joined = self.compute(frame)
        rest = joined.states == State.UNUSED
        if self.has_rest:
            joined = joined.replaced(rest, frame[self._rest])
        else:
            joined = joined.marked(rest, State.NULL)
        if self.has_exceptions:
            departs = (frame[self.exception].numbers == 1) | (joined.states == State.UNKNOWN)
            joined = joined.replaced(departs & ~rest, frame[self._own])
        if not self.has_blanks:
            return joined
        blanks = frame[self._blanks]
        return joined.marked(~rest & ~blanks.present, blanks.states)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        return {self._own: allowed} if self.has_exceptions else {}

    def holds(self, frame: Frame) -> np.ndarray:
        computed, actual = self.compute(frame), frame[self.column]
        is_open = (computed.states == State.UNUSED) | (computed.states == State.UNKNOWN)
        is_open |= (actual.states == State.UNUSED) | (actual.states == State.UNKNOWN)
        if self.has_blanks:
            is_open |= ~actual.present
        return is_open | self.agrees(computed, actual, frame)

    @property
    def _rest(self) -> str:
        return part_of(self.column, "rest")

    @property
    def _own(self) -> str:
        return part_of(self.column, "own")

    @property
    def _blanks(self) -> str:
        return part_of(self.column, "blanks")

    def agrees(self, computed: Values, actual: Values, frame: Frame) -> np.ndarray:
        return computed.equals(actual)

    def _from_sources(self, numbers: np.ndarray, frame: Frame) -> Values:
        """`numbers` in the rows where every source has a value."""
        present = np.logical_and.reduce([frame[source].present for source in self.sources])
        return Values.of(numbers).marked(~present, State.UNUSED)
