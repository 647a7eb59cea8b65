"""Subsets of large tables that keep near rows together.

A uniform subset of one row in a hundred parts 99 copies in 100 from their originals. So space is
cut into cells, and all three tables keep their rows in the same random cells.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from synth.dataset.tables import reordered
from synth.metrics.features import Category, Feature, Matrices, encode
from synth.metrics.subsets import Tables

MAX_CUTS = 20
SPARE_CUTS = 8
MIN_CELLS = 10
MIN_ROWS = 200
CUT = 0.51
"""Just off the median, where a spike would be split by the slightest noise."""


def in_same_regions(
    features: Sequence[Feature], tables: Tables, most: int, rng: np.random.Generator
) -> Matrices | None:
    """At most `most` rows of each table. None if the cells that are small enough hold too few."""
    # Each cut parts a few copies from their originals, so there are no more than needed.
    count = min(MAX_CUTS, (len(tables.train) // most).bit_length() + SPARE_CUTS)
    varied = sorted(rng.permutation(len(features)), key=lambda j: features[j].bin_count <= 3)
    cuts = [features[j] for j in varied[:count]]
    cells = [_cells(cuts, table) for table in tables]
    sizes = np.max([np.bincount(own, minlength=2 ** len(cuts)) for own in cells], axis=0)
    order = rng.permutation(np.flatnonzero(sizes <= most // MIN_CELLS))
    is_kept = np.zeros(len(sizes), dtype=bool)
    is_kept[order] = sizes[order].cumsum() <= most
    rows = [rng.permutation(np.flatnonzero(is_kept[own])) for own in cells]
    if min(map(len, rows)) < MIN_ROWS:
        return None
    return Matrices(*(encode(features, reordered(t, r)) for t, r in zip(tables, rows, strict=True)))


def _cells(cuts: Sequence[Feature], table: pa.Table) -> np.ndarray:
    """One bit for each cut column."""
    cells = np.zeros(len(table), dtype=np.int32)
    for feature in cuts:
        values = feature.encode(table)
        side = values % 2 == 1 if isinstance(feature, Category) else feature.places(values) > CUT
        cells = 2 * cells + side
    return cells
