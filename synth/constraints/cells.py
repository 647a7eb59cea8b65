"""A set of a column's cells, as a model folder stores it."""

from functools import cached_property
from typing import Self

import numpy as np

from synth.columns.values import Allowed, State
from synth.storage.stored import Stored

WRITTEN_STATES = frozenset(range(State.NULL, State.UNUSED))


class Cells(Stored):
    """The fields of `Allowed`, with None for an open end, since JSON has no infinity."""

    low: int | float | None = None
    high: int | float | None = None
    only: list[int | float] | None = None
    excluded: list[int | float] = []
    states: list[int] = []

    @classmethod
    def of(cls, allowed: Allowed) -> Self:
        return cls(
            low=None if allowed.low == -np.inf else allowed.low,
            high=None if allowed.high == np.inf else allowed.high,
            only=None if allowed.only is None else sorted(allowed.only),
            excluded=sorted(allowed.excluded),
            states=sorted(allowed.states),
        )

    @cached_property
    def allowed(self) -> Allowed:
        return Allowed(
            -np.inf if self.low is None else self.low,
            np.inf if self.high is None else self.high,
            None if self.only is None else frozenset(self.only),
            frozenset(self.excluded),
            frozenset(self.states),
        )

    @cached_property
    def others(self) -> Allowed:
        """Every cell outside the set, and for a set with bounds some inside it too."""
        states = WRITTEN_STATES - set(self.states)
        if self.low is not None or self.high is not None:
            return Allowed(states=states)
        if self.only is None:
            return Allowed(only=frozenset(self.excluded), states=states)
        return Allowed(excluded=frozenset(self.only), states=states)
