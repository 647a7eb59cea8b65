"""A column that another determines, and a column that is null exactly when another says so."""

from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.storage.stored import Numbers
from synth.transform.relations.base import Formula, Rewrite, part_of, shown
from synth.transform.relations.cells import WRITTEN_STATES, Cells


class Lookup(Formula):
    """Only pairs of a key and an output that enough people hold are listed. A row that draws
    another key is drawn again, or is an exception if there are any.

    `second` lists the exceptions that enough people share, so that a condition can ask for them.
    """

    kind: Literal["lookup"] = "lookup"
    keys: Numbers
    outputs: Numbers
    output_states: Numbers
    second: "Lookup | None" = None

    @property
    def _outputs(self) -> Values:
        return Values(self.outputs, self.output_states.astype(np.int8))

    def compute(self, frame: Frame) -> Values:
        source = frame[self.sources[0]]
        at = np.searchsorted(self.keys, source.numbers).clip(max=len(self.keys) - 1)
        computed = self._outputs[at].marked(~source.present, State.UNUSED)
        is_unlisted = source.present & (self.keys[at] != source.numbers)
        return computed.marked(is_unlisted | (source.states == State.UNKNOWN), State.UNKNOWN)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        own, keys = super().narrow(allowed), self._keys_giving(allowed)
        if self.has_blanks and allowed.states:
            return own
        if self.has_exceptions and not keys:
            is_exception = not (self.has_rest or allowed.states)
            return own | ({self.exception: Allowed(1, 1)} if is_exception else {})
        is_open = self.has_rest or State.NULL in allowed.states
        states = WRITTEN_STATES if is_open else frozenset()
        return own | {self.sources[0]: Allowed(only=keys, states=states)}

    def words(self) -> str:
        return f"{shown(self.column)} follows from {shown(self.sources[0])}"

    def _keys_giving(self, allowed: Allowed) -> frozenset[int | float]:
        keys = frozenset(self.keys[allowed.meets(self._outputs)].tolist())
        return keys | self.second._keys_giving(allowed) if self.second else keys


class NullWhen(Rewrite):
    """A rule: null when `source` is among the cells `when`, and if `is_exact` only then.

    Folders of format version 1 hold found relations in this form too.
    """

    kind: Literal["null when"] = "null when"
    source: str
    when: Cells
    is_exact: bool = True

    @property
    def inputs(self) -> list[str]:
        return [self.source, part_of(self.column, "value")]

    def is_due(self, frame: Frame) -> np.ndarray:
        return self.when.allowed.meets(frame[self.source])

    def holds(self, frame: Frame) -> np.ndarray:
        is_null, is_due = frame[self.column].states == State.NULL, self.is_due(frame)
        return is_null == is_due if self.is_exact else is_null | ~is_due

    def split(self, frame: Frame) -> dict[str, Values]:
        own = frame[self.column]
        unused = own.states == State.NULL if self.is_exact else self.is_due(frame)
        return {self.inputs[1]: own.marked(unused, State.UNUSED)}

    def join(self, frame: Frame) -> Values:
        return frame[self.inputs[1]].marked(self.is_due(frame), State.NULL)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        if State.NULL not in allowed.states:
            return {self.source: self.when.others, self.inputs[1]: allowed}
        is_only_null = not allowed.has_numbers and len(allowed.states) == 1
        return {self.source: self.when.allowed} if is_only_null and self.is_exact else {}

    def describe(self) -> str | None:
        if not self.is_exact:
            return None  # Only a declared rule is inexact, and it has its own words.
        is_plain = self.when.allowed == Allowed.just(State.NULL)
        when = "is null" if is_plain else "has certain values"
        return f"{shown(self.column)} is null exactly when {shown(self.source)} {when}"
