"""Real people's exact values inside labels, as `pd.qcut` writes a column's maximum in its last."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.bands import Band, edge, is_round
from synth.metrics.figures import Figure

MOST_LABELS = 1000


def extremes_in_labels(labels: pa.ChunkedArray, train: pa.Table, min_rows: int) -> Figure | None:
    """The share of the labels whose edge is a real column's extreme, which few rows hold."""
    bands = [band for label in _labels(labels) if (band := Band.of(label))]
    edges = [[edge(text) for text in (one.low, one.high) if not is_round(text)] for one in bands]
    if not any(edges):
        return None
    extremes = {
        end.as_py()
        for column in train.columns
        if pa.types.is_integer(column.type) or column.type == pa.float64()
        for end in pc.min_max(column).values()
        if end.is_valid and pc.sum(pc.equal(column, end)).as_py() < min_rows
    }
    return Figure(value=np.mean([not extremes.isdisjoint(own) for own in edges]), chance=0.0)


def _labels(column: pa.ChunkedArray) -> list[str]:
    if pa.types.is_dictionary(column.type) and arrow.is_interval(column.type.value_type):
        levels = [chunk.dictionary.to_pandas() for chunk in column.chunks[:1]]
        return [str(level) for own in levels for level in own if isinstance(level, pd.Interval)]
    if not arrow.is_text(column.type):
        return []
    return list(pc.unique(arrow.plain(column)).drop_null()[:MOST_LABELS].to_pylist())
