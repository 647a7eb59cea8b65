"""Constraints that only a spec can ask for: a range, and the combinations that may occur."""

from functools import cached_property
from typing import Literal

import numpy as np

from synth.columns.values import Frame, Values, any_null, row_hashes
from synth.storage.stored import Numbers, Stored
from synth.transform.relations.cells import Cells


class Within(Stored):
    kind: Literal["within"] = "within"
    column: str
    cells: Cells

    def holds(self, frame: Frame) -> np.ndarray:
        return self.cells.allowed.meets(frame[self.column])


class Combinations(Stored):
    """`listed` has, for each column, its number in each allowed combination."""

    kind: Literal["combinations"] = "combinations"
    listed: dict[str, Numbers]

    @cached_property
    def _hashes(self) -> np.ndarray:
        return row_hashes([Values.of(numbers) for numbers in self.listed.values()])

    def holds(self, frame: Frame) -> np.ndarray:
        columns = [frame[name] for name in self.listed]
        return any_null(columns) | np.isin(row_hashes(columns), self._hashes)
