"""What every kind of constraint can do, and the two ways to enforce one.

A `Rewrite` takes a column away from the model and rebuilds it from other columns and from parts
of its own, so it holds by construction. Any other constraint is tested on each drawn row, and a
row that fails is repaired or drawn again.

Constraints read a frame by key. A key may name a column of another row (see `context.keys`), so
the same kinds serve within a row and across rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.context.keys import column_of, part_of, reaches
from synth.encoding.columns import Columns
from synth.encoding.scale import Scale
from synth.storage.stored import Numbers, Stored


class Label(NamedTuple):
    """A constraint as a report names it. It holds no cell value."""

    words: str
    columns: tuple[str, ...]


class Constraint(Stored, ABC):
    @property
    @abstractmethod
    def subjects(self) -> list[str]:
        """The keys that it is about."""

    @property
    def listed_keys(self) -> list[str]:
        """The keys whose exact values it lists, which must therefore stay exact."""
        return []

    @abstractmethod
    def holds(self, frame: Frame) -> np.ndarray:
        """Which rows keep it."""

    def words(self) -> str | None:
        """With no cell value. None for a mere way to encode, and for what only a rule can ask."""
        return None

    def describe(self) -> list[str]:
        """Its lines in a list of what the synthetic rows keep."""
        return [words] if (words := self.words()) else []

    def violations(self, frame: Frame) -> dict[Label, np.ndarray]:
        """The gate's check: which rows of any table break it."""
        columns = tuple(column_of(key) for key in self.subjects if not reaches(key))
        return {Label(words, columns): ~self.holds(frame)} if (words := self.words()) else {}


class Rewrite(Constraint):
    column: str

    @property
    def subjects(self) -> list[str]:
        return [self.column, *(key for key in self.inputs if column_of(key) != self.column)]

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

    def holds(self, frame: Frame) -> np.ndarray:
        return self.join({**frame, **self.split(frame)}).equals(frame[self.column])

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        """Conditions that the inputs must meet for the column to meet `allowed`.

        They need not be enough: they only spare draws that the final test would throw away.
        """
        return {}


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
    def subjects(self) -> list[str]:
        return [self.column, *self.sources]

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

    def describe(self) -> list[str]:
        return [self.words() + ", with exceptions" * self.has_exceptions]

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

    def applied(self, frame: Frame) -> Values:
        """The column as it was drawn, with the formula's value in the rows that it covers."""
        computed = self.compute(frame)
        return frame[self.column].replaced(computed.states != State.UNUSED, computed)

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


class Split(Rewrite):
    """A column learned in parts, of which the first also tells null and each sentinel."""

    scale: Scale
    sentinels: Numbers

    @property
    def head(self) -> str:
        return next(key for key in self.inputs if column_of(key) == self.column)

    @property
    def _sentinel_states(self) -> np.ndarray:
        return State.SENTINEL + np.arange(len(self.sentinels))

    def _as_parts(self, keys: list[str], parts: list[np.ndarray], own: Values) -> dict[str, Values]:
        for state, sentinel in zip(self._sentinel_states, self.sentinels, strict=True):
            own = own.marked(own.present & (own.numbers == sentinel), state)
        head = Values.of(parts[0]).marked(~own.present, own.states)
        tails = [Values.of(part).marked(~own.present, State.UNUSED) for part in parts[1:]]
        return dict(zip(keys, [head, *tails], strict=True))

    def _as_column(self, numbers: np.ndarray, is_valid: np.ndarray, head: Values) -> Values:
        own = Values.of(numbers).marked(~is_valid, State.UNKNOWN).marked(~head.present, head.states)
        for at, state in enumerate(self._sentinel_states):
            sentinel = Values.of(self.sentinels[at : at + 1])
            own = own.replaced(head.states == state, sentinel)
        return own

    def _head_states(self, allowed: Allowed) -> frozenset[int]:
        met = allowed.meets(Values.of(self.sentinels))
        return allowed.states | frozenset(self._sentinel_states[met].tolist())


def depends(rewrites: Mapping[str, Rewrite], key: str, on: str) -> bool:
    """Whether the key is `on`, or is rebuilt from it."""
    inputs = rewrites[key].inputs if key in rewrites else []
    return key == on or any(depends(rewrites, each, on) for each in inputs)


def is_free(rewrites: Mapping[str, Rewrite], columns: Columns, column: str) -> bool:
    """Whether the column is learned from nothing but its own parts, so that it can be set."""
    inputs = rewrites[column].inputs if column in rewrites else []
    return column not in columns.fakers and all(column_of(key) == column for key in inputs)
