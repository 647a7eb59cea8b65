"""What a network is told of a row's surroundings, as tokens on grids that need no fitting."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np

from synth.columns.values import Values
from synth.dataset.tables import looked_up
from synth.encoding.histogram import Histogram
from synth.encoding.tokens import TokenEncoder

LEVELS = 200
EXACT_COUNTS = 64
MAX_SHARED_CODES = 8
MAX_SHARES = 4


class ContextToken(NamedTuple):
    """One token a row, below `size`. The first `ordered` tokens lie along a line, and the token
    `size` itself says that there is nothing to tell."""

    codes: np.ndarray
    size: int
    ordered: int

    @classmethod
    def of(cls, codes: np.ndarray, encoder: TokenEncoder) -> Self:
        size = len(encoder.counts)
        return cls(codes, size, size - len(encoder.histogram.states) if encoder.is_ordered else 0)

    def at(self, rows: np.ndarray) -> Self:
        """Absent where a row number is negative."""
        return self._replace(codes=looked_up(self.codes, rows, self.size))


def share_token(shares: np.ndarray) -> ContextToken:
    """Of numbers in [0, 1], or NaN."""
    codes = np.where(np.isnan(shares), LEVELS, np.clip(shares * LEVELS, 0, LEVELS - 1))
    return ContextToken(codes.astype(np.int64), LEVELS, LEVELS)


def count_token(counts: np.ndarray) -> ContextToken:
    """Exact for small counts, then in steps of a tenth."""
    beyond = 8 * np.log2(np.maximum(counts / EXACT_COUNTS, 1))
    return share_token((np.floor(np.clip(counts, 0, EXACT_COUNTS) + beyond) + 0.5) / LEVELS)


def level_token(values: Values, histogram: Histogram) -> ContextToken:
    """Each value's rank among the column's values."""
    centres, counts = (a[: histogram.first_state] for a in (histogram.centres, histogram.counts))
    if not len(centres):
        return share_token(np.full(len(values), np.nan))
    order = np.argsort(centres)
    ranks = (np.cumsum(counts[order]) - counts[order] / 2) / counts.sum()
    found = np.interp(values.numbers.astype(float), centres[order], ranks)
    return share_token(np.where(values.present, found, np.nan))


def measures(tokens: Mapping[str, ContextToken]) -> Iterator[tuple[str, np.ndarray]]:
    """Numbers in [0, 1], or NaN, whose means over several rows sum those rows up."""
    for name, (codes, size, ordered) in tokens.items():
        if ordered > 1:
            yield f"mean {name}", np.where(codes < ordered, codes / (ordered - 1), np.nan)
        elif size <= MAX_SHARED_CODES:
            for code in range(min(size - 1, MAX_SHARES)):
                yield f"share {code} {name}", np.where(codes < size, codes == code, np.nan)


def mean_token(sums: np.ndarray, counts: np.ndarray) -> ContextToken:
    return share_token(np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0))
