"""A number that often equals another exactly, such as a payment that settles a bill in full."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.constraints.base import Rewrite
from synth.constraints.search import MIN_CHANCE_BREAKS, Search
from synth.context.keys import part_of
from synth.storage.stored import Numbers

MIN_LEVELS = 30
MIN_SHARE = 0.03
MIN_LIFT = 3
MAX_SOURCES = 3
SPIKE_SHARE = 0.03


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


def find_echoes(search: Search) -> None:
    names = [
        name
        for name, scale in search.scales.items()
        if scale.measures == "number" and _levels(search, name) > MIN_LEVELS
    ]
    if len(names) < 2:
        return
    amounts = np.stack([_amounts(search, name, search.trial(name)[name]) for name in names])
    for at, name in enumerate(names):
        histogram, scale = search.histograms[name], search.scales[name]
        is_spike = histogram.counts[: len(histogram.exact)] >= SPIKE_SHARE * search.rows
        spikes = histogram.exact[is_spike]
        is_plain = ~np.isin(amounts[at], _amounts(search, name, Values.of(spikes)))
        able = [j for j in range(at) if not search.depends(names[j], name)]
        echoed = _echoed(np.where(is_plain, amounts[at], np.nan), amounts[able])
        if sources := [names[able[j]] for j in echoed]:
            echo = Echo(
                column=name,
                sources=sources,
                ratios=[search.scales[source].unit / scale.unit for source in sources],
                is_unrounded=search.frame[name].numbers.dtype.kind == "f",
                spikes=spikes,
            )
            search.adopt(echo)


def _levels(search: Search, name: str) -> int:
    return len(np.unique(search.trial(name)[name].numbers))


def _amounts(search: Search, name: str, values: Values) -> np.ndarray:
    """NaN for a cell that has no number, or one that a float cannot hold exactly."""
    numbers = values.numbers.astype(float)
    is_exact = values.present & (np.abs(numbers) < 2**53)
    return np.where(is_exact, numbers / float(1 / search.scales[name].unit), np.nan)


def _echoed(own: np.ndarray, others: np.ndarray) -> Iterator[int]:
    """One after another, the rows of `others` that explain most of what is left of `own`."""
    for _ in range(min(MAX_SOURCES, len(others))):
        hits = np.count_nonzero(others == own, axis=1)
        best = int(hits.argmax())
        by_chance = np.count_nonzero(np.roll(others[best], 1) == own)
        if hits[best] < max(MIN_SHARE * len(own), MIN_LIFT * by_chance, MIN_CHANCE_BREAKS):
            return
        own = np.where(others[best] == own, np.nan, own)
        yield best
