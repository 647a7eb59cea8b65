"""A public table, lined up so that a link to it can be learned as a number."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.stats import rankdata

from synth.context.tokens import ContextToken, share_token
from synth.parsing import arrow

MAX_TRAITS = 8
MAX_LEVELS = 100


@dataclass(frozen=True)
class PublicTable:
    """`rows` are the table's row numbers with like rows side by side, so a row too rarely chosen
    to be remembered is replaced by one like it. `traits` describe the rows in that order."""

    table: pa.Table
    rows: np.ndarray
    traits: dict[str, ContextToken]

    @classmethod
    def of(cls, table: pa.Table, key: Collection[str]) -> Self:
        others = [f.name for f in table.schema if f.name not in key and arrow.is_supported(f.type)]
        found = {name: trait for name in others if (trait := _trait(table[name]))}
        kept = sorted(found, key=lambda name: (found[name].size, name))[:MAX_TRAITS]
        rows = np.lexsort([np.arange(len(table)), *(found[name].codes for name in kept[::-1])])
        return cls(table, rows, {name: found[name].at(rows) for name in kept})

    @property
    def ranks(self) -> np.ndarray:
        return np.argsort(self.rows)


def _trait(column: pa.ChunkedArray) -> ContextToken | None:
    codes = arrow.codes(column) + 1
    counts = np.bincount(codes)
    if np.count_nonzero(counts) < 2:
        return None
    if arrow.is_number(column.type) and len(counts) > MAX_LEVELS / 4:
        numbers = arrow.plain(column).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return share_token(rankdata(numbers, nan_policy="omit") / len(numbers))
    if len(counts) > len(codes) / 2:
        return None
    size = min(len(counts), MAX_LEVELS)
    by_count = np.argsort(np.argsort(-counts, kind="stable"))
    return ContextToken(np.minimum(by_count[codes], size - 1), size, 0)
