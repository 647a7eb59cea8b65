"""A column that is a sum or a difference of others."""

from typing import Literal

import numpy as np

from synth.columns.values import Frame, Values
from synth.transform.relations.base import Formula, shown
from synth.transform.relations.scale import times

MINUTES_A_DAY = 1440


class Sum(Formula):
    """constant + sum(factor * source), in ticks, and so exact unless the column is unrounded.

    `shown_factors` are the factors in the columns' own units. `slack` is the rounding that an
    unrounded column is allowed, as a share of the terms' size.
    """

    kind: Literal["sum"] = "sum"
    factors: list[int] | list[float]
    constant: int | float
    shown_factors: list[float]
    slack: float = 1e-12

    def compute(self, frame: Frame) -> Values:
        return self._from_sources(sum(self._terms(frame)) + self.constant, frame)  # type: ignore[arg-type]

    def agrees(self, computed: Values, actual: Values, frame: Frame) -> np.ndarray:
        if actual.numbers.dtype.kind != "f":
            return computed.equals(actual)
        size = sum(np.abs(term) for term in self._terms(frame))
        return actual.present & (np.abs(computed.numbers - actual.numbers) <= self.slack * size)

    def words(self) -> str:
        terms = sorted(zip(self.shown_factors, self.sources, strict=True), key=lambda t: t[0] < 0)
        if terms[0][0] < 0 and self.constant:  # Parts of a whole read best on one side.
            parts = [(1.0, self.column), *((-factor, name) for factor, name in terms)]
            return f"{_added_up(parts)} is the same in every row"
        return f"{shown(self.column)} = {_added_up(terms)}" + " + a constant" * bool(self.constant)

    def _terms(self, frame: Frame) -> list[np.ndarray]:
        pairs = zip(self.sources, self.factors, strict=True)
        return [times(frame[source].numbers, factor) for source, factor in pairs]


class ClockSum(Formula):
    """A time of day written as HHMM is another such time plus minutes, wrapping at midnight."""

    kind: Literal["clock sum"] = "clock sum"
    midnight: Literal[0, 2400]

    def compute(self, frame: Frame) -> Values:
        start, minutes = (frame[source].numbers for source in self.sources)
        total = (clock_minutes(start) + minutes) % MINUTES_A_DAY
        written = np.where(total == 0, self.midnight, total // 60 * 100 + total % 60)
        return self._from_sources(written, frame)

    def words(self) -> str:
        start, minutes = map(shown, self.sources)
        return f"{shown(self.column)} = {start} + {minutes} minutes, as HHMM times"


def _added_up(terms: list[tuple[float, str]]) -> str:
    words = [
        f"{'-' if factor < 0 else '+'} {f'{abs(factor):g} * ' * (abs(factor) != 1)}{shown(name)}"
        for factor, name in terms
    ]
    if len(words) > 6:
        words[5:] = [f"+ {len(words) - 5} more terms"]
    return " ".join(words).removeprefix("+ ")


def clock_minutes(written: np.ndarray) -> np.ndarray:
    return written // 100 * 60 + written % 100
