"""A column that another determines, and a column that is null exactly when another says so."""

from typing import Literal

import numpy as np

from synth.encoding.values import Allowed, Frame, State, Values
from synth.relations.base import Formula, Rewrite, part_of, shown
from synth.stored import Numbers


class Lookup(Formula):
    """Only keys that enough rows hold are listed; a row that draws another is drawn again."""

    kind: Literal["lookup"] = "lookup"
    keys: Numbers
    outputs: Numbers
    output_states: Numbers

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
        keys = frozenset(self.keys[allowed.meets(self._outputs)].tolist())
        is_open = self.has_rest or State.NULL in allowed.states
        states = frozenset(range(1, State.UNUSED) if is_open else ())
        return {self.sources[0]: Allowed(only=keys, states=states)}

    def describe(self) -> str:
        return f"{shown(self.column)} follows from {shown(self.sources[0])}"


class NullWhen(Rewrite):
    """Null exactly when `source` is in `states`, or among `numbers` (`is_inverted`: is not)."""

    kind: Literal["null when"] = "null when"
    source: str
    numbers: Numbers
    is_inverted: bool
    states: list[int]

    @property
    def inputs(self) -> list[str]:
        return [self.source, part_of(self.column, "value")]

    def split(self, frame: Frame) -> dict[str, Values]:
        own = frame[self.column]
        return {self.inputs[1]: own.marked(own.states == State.NULL, State.UNUSED)}

    def join(self, frame: Frame) -> Values:
        is_null = self._source_when(is_null=True).meets(frame[self.source])
        return frame[self.inputs[1]].marked(is_null, State.NULL)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        if State.NULL not in allowed.states:
            return {self.source: self._source_when(is_null=False), self.inputs[1]: allowed}
        is_only_null = not allowed.has_numbers and len(allowed.states) == 1
        return {self.source: self._source_when(is_null=True)} if is_only_null else {}

    def describe(self) -> str:
        is_plain = self.states == [State.NULL] and not len(self.numbers) and not self.is_inverted
        when = "is null" if is_plain else "has certain values"
        return f"{shown(self.column)} is null exactly when {shown(self.source)} {when}"

    def _source_when(self, is_null: bool) -> Allowed:
        numbers = frozenset(self.numbers.tolist())
        states = frozenset(s for s in range(1, State.UNUSED) if (s in self.states) == is_null)
        if is_null == self.is_inverted:
            return Allowed(excluded=numbers, states=states)
        return Allowed(only=numbers, states=states)
