"""A number that often equals another exactly, such as a payment that settles a bill in full."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.storage.stored import Numbers
from synth.transform.relations.base import Rewrite, part_of


class Echo(Rewrite):
    """The model learns "equal to source k" as one more value, which two bins could never spell.

    `spikes` are frequent by themselves, such as zero, and so are not put down to a source.
    `ratios` turn each source's ticks into the column's.
    """

    kind: Literal["echo"] = "echo"
    sources: list[str]
    ratios: list[Fraction]
    is_unrounded: bool
    spikes: Numbers

    @property
    def inputs(self) -> list[str]:
        return [*self.sources, self._own]

    def split(self, frame: Frame) -> dict[str, Values]:
        own = frame[self.column]
        for state, copied in zip(self._states, self._copies(frame), strict=True):
            own = own.marked(own.present & own.equals(copied), state)
        return {self._own: own}

    def join(self, frame: Frame) -> Values:
        joined = own = frame[self._own]
        for state, copied in zip(self._states, self._copies(frame), strict=True):
            joined = joined.replaced(own.states == state, copied)
        return joined

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        echoes = frozenset(self._states if allowed.has_numbers else ())
        return {self._own: replace(allowed, states=allowed.states | echoes)}

    @property
    def _own(self) -> str:
        return part_of(self.column, "own")

    @property
    def _states(self) -> range:
        return range(State.ECHO, State.ECHO - len(self.sources), -1)

    def _copies(self, frame: Frame) -> Iterator[Values]:
        """Each source in the column's ticks; UNKNOWN where the column could not echo it."""
        for source, ratio in zip(self.sources, self.ratios, strict=True):
            numbers = frame[source].numbers.astype(float) * ratio.numerator / ratio.denominator
            is_void = ~frame[source].present
            if not self.is_unrounded:
                is_void |= (numbers != np.rint(numbers)) | (np.abs(numbers) >= 2**53)
                numbers = np.where(is_void, 0, numbers).astype(np.int64)
            yield Values.of(numbers).marked(is_void | np.isin(numbers, self.spikes), State.UNKNOWN)
