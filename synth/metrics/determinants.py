"""For each column, the one, two or three others that predict it best.

A column that is the parity of two others shows no link to either alone, so no greedy search finds
them. Whole sets are tried instead: sorted by a set, neighbouring rows that agree on it also agree
on each column that it predicts. One sort thus tries the set on every column at once.
"""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from synth.columns.people import People

MIN_ROWS, MAX_ROWS = 1000, 4000
SORT_COST = 40
"""Sorting a row costs about as much as comparing this many of its cells."""

Keys = tuple[int, ...]


def best_keys(
    keys: np.ndarray, owners: np.ndarray, targets: np.ndarray, people: People, work: int
) -> list[Keys]:
    """For each target, which of the keys predict it best; none if no set does.

    `keys` and `targets` are (rows, ...) codes, with the rows in random order. Key `k` is read from
    target `owners[k]`, and so is never used for it. The pairs, and then the triples, may each
    compare about `work` cells. Where that is not enough for all, neighbouring columns go first.
    """
    count, row_cost = keys.shape[1], targets.shape[1] + SORT_COST
    rows = int(np.clip(work // (row_cost * count**3 // 6 + 1), MIN_ROWS, MAX_ROWS))
    search = _Search(keys[:rows], owners, targets[:rows], None if people is None else people[:rows])
    most_sets = work // (row_cost * rows)
    search.try_sets((key,) for key in range(count))
    search.try_sets(itertools.islice(_neighbours_first(count, 2), most_sets))
    # A sum of three shows in any two of its terms, however far apart they stand.
    extended = [(*best, key) for best in search.leaders() for key in range(count)]
    triples = itertools.chain(extended[: most_sets // 2], _neighbours_first(count, 3))
    search.try_sets(itertools.islice(triples, most_sets))
    search.try_sets(search.turned())
    return search.best


def _neighbours_first(count: int, size: int) -> Iterator[Keys]:
    for reach in range(size - 1, count):
        for first in range(count - reach):
            for between in itertools.combinations(range(first + 1, first + reach), size - 2):
                yield first, *between, first + reach


class _Search:
    def __init__(
        self, keys: np.ndarray, owners: np.ndarray, targets: np.ndarray, people: People
    ) -> None:
        self._keys, self._owners, self._people = np.ascontiguousarray(keys.T), owners, people
        self._sizes = keys.max(0).astype(int) + 1
        self._targets = np.ascontiguousarray(targets)
        shares = [np.bincount(codes)[codes] / len(codes) for codes in targets.T]
        self._by_chance = np.stack(shares, 1, dtype=np.float32)
        self._most_gain = np.zeros(targets.shape[1])
        self.best: list[Keys] = [()] * targets.shape[1]

    def try_sets(self, sets: Iterable[Keys]) -> None:
        for keys in sets:
            gains = self._gains(keys)
            gains[self._owners[list(keys)]] = 0
            for target in np.flatnonzero(gains > self._most_gain):
                self._most_gain[target], self.best[target] = gains[target], keys

    def leaders(self) -> list[Keys]:
        """The best sets so far, with the strongest first."""
        return list(dict.fromkeys(self.best[target] for target in np.argsort(-self._most_gain)))

    def turned(self) -> list[Keys]:
        """If two columns decide a third, either may follow from the other and the third."""
        return [
            (*rest, int(own))
            for target, best in enumerate(self.best)
            for rest in itertools.combinations(best, max(len(best) - 1, 0))
            for own in np.flatnonzero(self._owners == target)
        ]

    def _gains(self, keys: Keys) -> np.ndarray:
        """For each target, how many more rows than by chance agree with the next in their cell."""
        cells = np.zeros(len(self._targets), np.min_scalar_type(self._sizes[list(keys)].prod()))
        for key in keys:
            cells = cells * cells.dtype.type(self._sizes[key]) + self._keys[key]
        order = cells.argsort(kind="stable")
        cells, targets = cells[order], self._targets.take(order, 0)
        is_paired = cells[:-1] == cells[1:]
        if self._people is not None:
            # One person's rows agree on all their traits, which predicts nothing of a stranger.
            is_paired &= np.diff(self._people[order]) != 0
        paired = np.zeros(len(order), np.float32)
        paired[order[:-1]] = is_paired
        agrees = (targets[:-1] == targets[1:]).astype(np.float32)
        return is_paired.astype(np.float32) @ agrees - paired @ self._by_chance
