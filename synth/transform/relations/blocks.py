"""A column that does not apply to some rows, and holds a filler there: null, 0 or "none"."""

from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values
from synth.transform.relations.base import Formula, shown
from synth.transform.relations.cells import Cells


class NotApplicable(Formula):
    """The filler is `state`, or `number` if that state is PRESENT. A row holds it when its source
    is among the cells `when`, and if `is_exact` only then. Other rows hold what the model learns.
    """

    kind: Literal["not applicable"] = "not applicable"
    has_rest: bool = True
    when: Cells
    number: int | float
    state: int
    is_exact: bool

    def compute(self, frame: Frame) -> Values:
        source = frame[self.sources[0]]
        filled = self._filler(len(source)).marked(~self.when.allowed.meets(source), State.UNUSED)
        return filled.marked(source.states == State.UNKNOWN, State.UNKNOWN)

    def holds(self, frame: Frame) -> np.ndarray:
        is_filled = frame[self.column].equals(self._filler(1))
        is_stray = is_filled & (self.compute(frame).states == State.UNUSED)
        return super().holds(frame) & ~(is_stray & self.is_exact)

    def split(self, frame: Frame) -> dict[str, Values]:
        parts = super().split(frame)
        rest = parts[self._rest]
        if self.has_exceptions:
            rest = rest.replaced(parts[self.exception].numbers == 1, frame[self.column])
        if self.is_exact:
            rest = rest.marked(rest.equals(self._filler(1)), State.UNKNOWN)
        return parts | {self._rest: rest}

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        source = self.sources[0]
        if not allowed.meets(self._filler(1))[0]:
            return {self._rest: allowed} | (
                {} if self.has_exceptions else {source: self.when.others}
            )
        if self.state == State.PRESENT:
            is_only_filler = allowed.low == allowed.high and not allowed.states
        else:
            is_only_filler = not allowed.has_numbers and len(allowed.states) == 1
        return {source: self.when.allowed} if is_only_filler and self.is_exact else {}

    def words(self) -> str:
        filled = "is null" if self.state == State.NULL else "has one fixed value"
        link = "exactly when" if self.is_exact else "when"
        due = "is null" if self.when.allowed == Allowed.just(State.NULL) else "has certain values"
        return f"{shown(self.column)} {filled} {link} {shown(self.sources[0])} {due}"

    @property
    def _own(self) -> str:
        """An exception holds an ordinary value, so it is learned among the rest."""
        return self._rest

    def _filler(self, rows: int) -> Values:
        return Values(np.full(rows, self.number), np.full(rows, self.state, np.int8))
