"""Flags of which a row sets at most one, learned as the single category that they spell out."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, Values
from synth.constraints.base import Rewrite
from synth.constraints.search import MIN_CHANCE_BREAKS, Search
from synth.context.keys import part_of, shown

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
    def subjects(self) -> list[str]:
        return self.members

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

    def words(self) -> str | None:
        if not self.members:
            return None
        names = list(map(shown, self.members))
        group = ", ".join(names)
        if len(names) > 4:
            group = f"the {len(names)} flags from {names[0]} to {names[-1]}"
        return f"{'exactly' if self.is_always_set else 'at most'} one of {group} is set"


def find_one_hots(search: Search) -> None:
    for members in _exclusive_runs(search):
        counts = np.array([search.frame[name].numbers.sum() for name in members], float)
        overlaps_by_chance = (counts.sum() ** 2 - (counts**2).sum()) / 2 / search.rows
        if overlaps_by_chance < MIN_CHANCE_BREAKS:
            continue
        choice, is_always_set = part_of(members[0], "choice"), counts.sum() == search.rows
        search.labels.add(choice)
        for place, name in enumerate(members):
            group = {"members": members, "is_always_set": bool(is_always_set)} if not place else {}
            search.adopt(OneHot(column=name, choice=choice, place=place, **group))


def _exclusive_runs(search: Search) -> Iterator[list[str]]:
    run: list[str] = []
    is_taken = np.zeros(search.rows, bool)
    for name in search.histograms:
        is_flag = name in search.flags and name not in search.rewrites
        is_set = search.frame[name].numbers == 1
        if not is_flag or is_taken.all() or (is_taken & is_set).any():
            yield run
            run, is_taken = [], np.zeros(search.rows, bool)
        if is_flag:
            run.append(name)
            is_taken |= is_set
    yield run
