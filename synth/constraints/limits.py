"""Constraints that only a spec can ask for: a range, and the combinations that may occur."""

from functools import cached_property
from typing import Literal

import numpy as np

from synth.columns.values import Frame, State, Values, any_null, row_hashes
from synth.constraints.base import Constraint
from synth.constraints.cells import Cells
from synth.storage.stored import Numbers


class Within(Constraint):
    kind: Literal["within"] = "within"
    column: str
    cells: Cells

    @property
    def subjects(self) -> list[str]:
        return [self.column]

    def holds(self, frame: Frame) -> np.ndarray:
        return self.cells.allowed.meets(frame[self.column])


class Combinations(Constraint):
    """`listed` has, for each column, its number in each allowed combination."""

    kind: Literal["combinations"] = "combinations"
    listed: dict[str, Numbers]

    @property
    def subjects(self) -> list[str]:
        return list(self.listed)

    @property
    def listed_keys(self) -> list[str]:
        return self.subjects

    @cached_property
    def _hashes(self) -> np.ndarray:
        return row_hashes([Values.of(numbers) for numbers in self.listed.values()])

    def holds(self, frame: Frame) -> np.ndarray:
        columns = [frame[name] for name in self.listed]
        has_no_row = np.any([column.states == State.UNUSED for column in columns], axis=0)
        return any_null(columns) | has_no_row | np.isin(row_hashes(columns), self._hashes)
