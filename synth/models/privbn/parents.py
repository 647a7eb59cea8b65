"""The maximal parent sets among which each step of PrivBayes chooses. No row is read here."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from synth.privacy.families import Family, Parents

LISTED_PER_KEPT = 10
"""Sets that fit are listed in full if they are at most this many times those that may be kept."""


class Candidates:
    """For each column outside the network, parents inside it that cannot grow: no column can be
    added, nor a parent made finer, without the table passing `max_cells`.

    `sizes[column][level]` is a column's number of groups. As each column joins, each one outside
    gains the sets that hold it: all of them, or if they are over `max_new`, that many at random.
    """

    def __init__(
        self,
        sizes: Sequence[Sequence[int]],
        max_cells: int,
        max_new: int,
        rng: np.random.Generator,
    ) -> None:
        self._sizes, self._max_new, self._rng = sizes, max_new, rng
        self._rooms = [max_cells // levels[0] for levels in sizes]
        self._inside: list[int] = []
        self._sets: dict[int, list[Parents]] = {child: [()] for child in range(len(sizes))}

    def families(self) -> list[Family]:
        return [Family(child, parents) for child, sets in self._sets.items() for parents in sets]

    def join(self, column: int) -> None:
        del self._sets[column]
        rooms = sorted({self._rooms[child] for child in self._sets})
        new = {room: self._holding(column, room) for room in rooms}
        for child, sets in self._sets.items():
            room, least = self._rooms[child], self._sizes[column][-1]
            sets[:] = [one for one in sets if self._size(one) * least > room] + new[room]
        self._inside.append(column)

    def _holding(self, column: int, room: int) -> list[Parents]:
        fitting = (
            tuple(sorted([(column, level), *others]))
            for level in self._levels(column, room)
            for others in self._fitting(0, room // self._sizes[column][level])
        )
        listed = list(islice(fitting, LISTED_PER_KEPT * self._max_new + 1))
        if len(listed) > LISTED_PER_KEPT * self._max_new:
            return sorted({self._random(column, room) for _ in range(self._max_new)})
        maximal = [one for one in listed if self._is_maximal(one, room)]
        return [maximal[at] for at in self._rng.permutation(len(maximal))[: self._max_new]]

    def _fitting(self, start: int, room: int) -> Iterator[Parents]:
        """Every set of the columns inside, from the `start`th on, that fits in `room`."""
        yield ()
        for at in range(start, len(self._inside) if room > 1 else 0):
            column = self._inside[at]
            for level in self._levels(column, room):
                for others in self._fitting(at + 1, room // self._sizes[column][level]):
                    yield ((column, level), *others)

    def _random(self, column: int, room: int) -> Parents:
        """Add columns at any level while they fit, then make each as fine as it can be."""
        chosen: dict[int, int] = {}
        for one in [column, *self._rng.permutation(self._inside).tolist()]:
            if levels := self._levels(one, room // self._size(tuple(chosen.items()))):
                chosen[one] = levels[self._rng.integers(len(levels))]
        for one in chosen:
            others = self._size(tuple(chosen.items())) // self._sizes[one][chosen[one]]
            chosen[one] = self._levels(one, room // others)[0]
        return tuple(sorted(chosen.items()))

    def _is_maximal(self, parents: Parents, room: int) -> bool:
        size, levels, sizes = self._size(parents), dict(parents), self._sizes
        finer = (size // sizes[c][level] * sizes[c][level - 1] for c, level in parents if level)
        wider = (size * sizes[c][-1] for c in self._inside if c not in levels)
        return all(one > room for one in finer) and all(one > room for one in wider)

    def _levels(self, column: int, room: int) -> list[int]:
        return [level for level, size in enumerate(self._sizes[column]) if size <= room]

    def _size(self, parents: Parents) -> int:
        return math.prod(self._sizes[column][level] for column, level in parents)
