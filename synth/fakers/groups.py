"""Which rows share a made-up id, so that it groups them as the real one does."""

from typing import NamedTuple

import numpy as np

from synth.fakers.pool import Slot
from synth.storage.stored import Numbers, Stored

# So few groups are a fixed list, as a firm's managers are, which more rows do not lengthen.
MAX_FIXED_GROUPS = 100


class Groups(NamedTuple):
    """For each row of a block, which id it has: of a sample's `total`, counted from `start`."""

    rows: np.ndarray
    start: int
    total: int

    @property
    def size(self) -> int:
        return int(self.rows.max()) + 1


class Grouping(Stored):
    """`counts[i]` real groups have about `sizes[i]` rows each, in a table of `rows` rows.

    A sample is cut into windows of about that many rows, each with groups of its own. Any block
    can so be made on its own, in bounded memory.
    """

    rows: int
    sizes: Numbers
    counts: Numbers

    def window_rows(self, total: int) -> int:
        return -(-max(total, self.rows) // max(total // self.rows, 1))

    def values_of(self, window: int, slot: Slot) -> Slot:
        """Where the window's ids lie among those of the whole sample."""
        groups = int(self._counts(slot.total).sum())
        if self._is_fixed:
            return Slot(0, groups, groups, slot.salt)
        windows = -(-slot.total // self.window_rows(slot.total))
        return Slot(window * groups, groups, windows * groups, slot.salt)

    def groups_of(self, window: int, slot: Slot) -> np.ndarray:
        """For each row of the window, its group."""
        rows, sizes = self.window_rows(slot.total), np.repeat(self.sizes, self._counts(slot.total))
        return np.random.default_rng([slot.salt, window]).permutation(filled(sizes, rows))

    def sizes_for(self, rows: int, least: int) -> np.ndarray:
        """The sizes of as many groups as so many real rows have, and of at `least` so many."""
        sizes = np.repeat(self.sizes, self.counts)
        count = max(round(len(sizes) * rows / self.rows), least)
        return sizes[((np.arange(count) + 0.5) * len(sizes) / count).astype(int)]

    @property
    def _is_fixed(self) -> bool:
        return bool(self.counts.sum() <= MAX_FIXED_GROUPS)

    def _counts(self, total: int) -> np.ndarray:
        growth = 1 if self._is_fixed else self.window_rows(total) / self.rows
        return np.round(self.counts * growth).astype(int)


def filled(sizes: np.ndarray, rows: int) -> np.ndarray:
    """The groups of so many rows, in order."""
    # A group of one stays one. The others make up for the rows that will be null.
    spare = np.maximum(sizes - 1, 1e-9)
    ends = np.cumsum(1 + spare * max(rows - len(sizes), 0) / spare.sum())
    return np.searchsorted(ends, np.arange(rows) + 0.5).clip(max=len(sizes) - 1)
