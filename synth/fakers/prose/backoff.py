"""The chance of each next symbol, given the longest shared run that leads up to it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from synth.storage.stored import Numbers, Stored

BASE = 4096
"""A run is a number with one digit of this base for each symbol, so it has at most five."""
MAX_CONTEXT = 4
_ROUNDING = 0.002

History = np.ndarray
"""One row for each of the last tokens, the latest first."""


def context_keys(pattern: str, words: History, classes: History, topics: np.ndarray) -> np.ndarray:
    """`pattern` has a letter for each token back, the latest last: w for its word, c its class.
    It may start with t, for the text's topic."""
    keys = topics.astype(np.int64) * pattern.startswith("t")
    pattern = pattern.removeprefix("t")
    for lag, letter in reversed(list(enumerate(reversed(pattern)))):
        keys = keys * BASE + (words if letter == "w" else classes)[lag]
    return keys


class Level(Stored):
    """`runs` are contexts with one more digit, in order. What a context's `chances` leave of 1 is
    passed on to the next level."""

    pattern: str
    runs: Numbers
    chances: Numbers

    @cached_property
    def contexts(self) -> np.ndarray:
        return np.unique(self.runs // BASE)

    def table(self, width: int) -> np.ndarray:
        """A row of chances for each context, and a last one of zeros for any other."""
        table = np.zeros((len(self.contexts) + 1, width), np.float32)
        table[self.rows(self.runs // BASE), self.runs % BASE] = self.chances
        return table

    def rows(self, keys: np.ndarray) -> np.ndarray:
        at = np.searchsorted(self.contexts, keys)
        return np.where(np.append(self.contexts, -1)[at] == keys, at, len(self.contexts))


class Backoff(Stored):
    """Chances of the symbols below `width`, from the longest context to the shortest."""

    width: int
    levels: list[Level]

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tables = [level.table(self.width) for level in self.levels]
        stacked = np.concatenate(tables)
        left = 1 - stacked.sum(1)
        left[left < _ROUNDING] = 1e-9
        return stacked, left, np.cumsum([0, *map(len, tables[:-1])])

    def chances(self, keys: Sequence[np.ndarray]) -> np.ndarray:
        """`keys` has each level's contexts. The result is (contexts, width)."""
        stacked, left, starts = self._tables
        rows = np.stack([one.rows(k) for one, k in zip(self.levels, keys, strict=True)], 1) + starts
        reach = np.ones(rows.shape, np.float32)
        reach[:, 1:] = left[rows[:, :-1]].cumprod(1)
        edges = np.arange(0, rows.size + 1, rows.shape[1])
        mixture = sparse.csr_array((reach.ravel(), rows.ravel(), edges), (len(rows), len(stacked)))
        return np.asarray(mixture @ stacked)
