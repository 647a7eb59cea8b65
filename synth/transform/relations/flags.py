"""Flags of which a row sets at most one, learned as the single category that they spell out."""

from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, Values
from synth.transform.relations.base import Rewrite, shown

NONE_SET = -1


class OneHot(Rewrite):
    """Flag number `place` of the group whose category is the part `choice`.

    The first flag of a group lists the `members`, and speaks for them all.
    """

    kind: Literal["one hot"] = "one hot"
    choice: str
    place: int
    members: list[str] = []
    is_always_set: bool = False

    @property
    def inputs(self) -> list[str]:
        return [self.choice]

    def split(self, frame: Frame) -> dict[str, Values]:
        if not self.members:
            return {}
        choice = np.full(len(frame[self.column]), NONE_SET)
        for place, name in enumerate(self.members):
            choice[frame[name].numbers == 1] = place
        return {self.choice: Values.of(choice)}

    def join(self, frame: Frame) -> Values:
        return Values.of((frame[self.choice].numbers == self.place).astype(np.int64))

    def holds(self, frame: Frame) -> np.ndarray:
        """Of the whole group, so only its first flag can tell."""
        count = np.sum([frame[name].numbers == 1 for name in self.members], axis=0)
        return count == 1 if self.is_always_set else count <= 1

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        may_be_clear, may_be_set = allowed.meets(Values.of(np.arange(2)))
        own = frozenset[int | float]([self.place])
        if may_be_clear:
            return {} if may_be_set else {self.choice: Allowed(excluded=own)}
        return {self.choice: Allowed(only=own)}

    def describe(self) -> str | None:
        if not self.members:
            return None
        names = list(map(shown, self.members))
        group = ", ".join(names)
        if len(names) > 4:
            group = f"the {len(names)} flags from {names[0]} to {names[-1]}"
        return f"{'exactly' if self.is_always_set else 'at most'} one of {group} is set"
