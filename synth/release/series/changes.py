"""The rows in which a release differs from the one before it."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from synth.dataset.fingerprints import numbered, row_fingerprints
from synth.dataset.split import chosen_rows


class Changes(NamedTuple):
    """Of one table. Equal rows are counted: if three become two, one is removed."""

    added: pa.Table
    removed: pa.Table

    @classmethod
    def between(cls, before: pa.Table, after: pa.Table) -> Self:
        old, new = (numbered(row_fingerprints(t.columns, len(t))) for t in (before, after))
        return cls(chosen_rows(after, ~np.isin(new, old)), chosen_rows(before, ~np.isin(old, new)))
