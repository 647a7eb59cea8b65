"""A time of day, written as HHMM, that is another such time plus minutes."""

import itertools
from typing import Literal

import numpy as np

from synth.columns.values import Frame, Values
from synth.constraints.base import Formula
from synth.constraints.search import MAX_TRIAL_EXCEPTIONS, Search
from synth.context.keys import shown

MINUTES_A_DAY = 1440
MAX_CLOCKS = 12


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


def clock_minutes(written: np.ndarray) -> np.ndarray:
    return written // 100 * 60 + written % 100


def find_clock_sums(search: Search) -> None:
    whole = [n for n in search.varying if n in search.scales and _is_whole_number(search, n)]
    clocks = [name for name in whole if _is_clock(search, name)][:MAX_CLOCKS]
    trial = search.trial(*whole)
    for target, start in itertools.permutations(clocks, 2):
        both = trial[target].present & trial[start].present
        elapsed = clock_minutes(trial[target].numbers) - clock_minutes(trial[start].numbers)
        for minutes in (name for name in whole if name not in (target, start)):
            rows = both & trial[minutes].present
            broken = np.count_nonzero((elapsed - trial[minutes].numbers)[rows] % MINUTES_A_DAY)
            if broken <= MAX_TRIAL_EXCEPTIONS * np.count_nonzero(rows):
                midnight = 2400 if (search.frame[target].numbers == 2400).any() else 0
                formula = ClockSum(column=target, sources=[start, minutes], midnight=midnight)
                if proved := search.prove(formula):
                    search.adopt(proved)


def _is_whole_number(search: Search, name: str) -> bool:
    scale = search.scales[name]
    is_ticks = search.frame[name].numbers.dtype.kind == "i"
    return is_ticks and scale.measures == "number" and scale.unit == 1


def _is_clock(search: Search, name: str) -> bool:
    numbers = search.frame[name].numbers
    return bool(numbers.min() >= 0 and 100 <= numbers.max() <= 2400 and (numbers % 100 < 60).all())
