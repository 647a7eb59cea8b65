"""Uniqueness of learned columns, kept with no word between the blocks of a sample.

Each combination of values belongs, by its hash, to one block. A block takes only its own, and
none twice, so blocks that are drawn on different machines cannot repeat each other.
"""

import logging
from dataclasses import dataclass, field

import numpy as np

from synth.columns.values import Frame, any_null, row_hashes
from synth.errors import InputError

# A block throws away the other blocks' rows, so the work grows with the square of their number.
MAX_BLOCKS = 32
PATIENCE = 100_000
MIN_YIELD = 1e-3
# Groups that no rule asks for are given up sooner, and with no error.
FOUND_PATIENCE = 5000

log = logging.getLogger(__name__)


@dataclass
class TakenCombinations:
    """The combinations that one block has taken, for each group of columns that is unique.

    Rules ask for the `required` groups. The `found` ones are kept while unused values last. Each
    group that is shared out multiplies the work, so a found one is only if it comes first, and is
    otherwise kept within the block. Most follow from the first anyway.
    """

    required: list[list[str]]
    block: int
    blocks: int
    found: list[list[str]] = field(default_factory=list)
    _taken: dict[int, np.ndarray] = field(default_factory=dict)
    _offered: int = 0
    _admitted: int = 0

    def __post_init__(self) -> None:
        if self.required and self.blocks > MAX_BLOCKS:
            raise self._refusal("cannot be kept unique in a sample this large")
        if len(self.required) > 1 and self.blocks ** len(self.required) > MAX_BLOCKS:
            raise self._refusal("cannot be kept unique beside other such rules in so many rows")

    @property
    def groups(self) -> list[list[str]]:
        return self.required + self.found

    def admit(self, frame: Frame, rows: np.ndarray, most: int) -> np.ndarray:
        """The first `most` of `rows` that repeat nothing."""
        if not self.groups:
            return rows[:most]
        self._offered += len(rows)
        hashes = [row_hashes([frame[name] for name in group]) for group in self.groups]
        for at, group in enumerate(self.groups):
            columns = [frame[name][rows] for name in group]
            is_exempt = any_null(columns)
            if group in self.found:
                is_exempt = ~np.logical_and.reduce([column.present for column in columns])
            # Rows with a null are thinned like the rest, or their share would grow.
            is_lucky = self._is_own(at, rows)
            rows = rows[np.where(is_exempt, is_lucky, self._is_new(at, hashes[at][rows]))]
        rows = rows[:most]
        for at, own in enumerate(hashes):
            self._taken[at] = np.concatenate([self._taken.get(at, own[:0]), own[rows]])
        self._check_progress(len(rows), is_done=len(rows) == most)
        return rows

    def _is_own(self, at: int, numbers: np.ndarray) -> np.ndarray:
        is_shared_out = at < max(len(self.required), 1)
        return np.asarray((numbers % self.blocks == self.block) | (not is_shared_out))

    def _is_new(self, at: int, hashes: np.ndarray) -> np.ndarray:
        is_new = np.zeros(len(hashes), bool)
        is_new[np.unique(hashes, return_index=True)[1]] = True
        is_new &= self._is_own(at, hashes)
        is_new[is_new] = ~np.isin(hashes[is_new], self._taken.get(at, hashes[:0]))
        return is_new

    def _check_progress(self, admitted: int, is_done: bool) -> None:
        self._admitted += admitted
        if self._offered >= (FOUND_PATIENCE if self.found else PATIENCE):
            if self._admitted < MIN_YIELD * self._offered and not is_done:
                if not self.found:
                    raise self._refusal("ran out of unused values")
                log.warning("%s ran out of unused values, so some repeat.", _named(self.found))
                self.found = []
            self._offered = self._admitted = 0

    def _refusal(self, cause: str) -> InputError:
        names = _named(self.required)
        return InputError(
            f"rules: {names} {cause}. Ask for fewer rows, or give one column the role key."
        )


def _named(groups: list[list[str]]) -> str:
    return "; ".join(" and ".join(map(repr, group)) for group in groups)
