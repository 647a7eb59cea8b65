"""Real people's exact values inside labels, as `pd.qcut` writes a column's maximum in its last."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.metrics.figures import Figure
from synth.parsing import arrow
from synth.parsing.bands import rare_extremes

MAX_LABELS = 200


def extremes_in_labels(labels: pa.ChunkedArray, train: pa.Table, min_rows: int) -> Figure | None:
    """Of the labels with several numbers, the share that hold a real column's rare extreme."""
    found = [re.findall(r"\d[\d,]*(?:\.\d+)?", label) for label in _labels(labels)]
    numbers = [set(map(_whole_part, own)).union(*map(_whole_parts, own)) for own in found]
    if not (numbers := [own for own in numbers if len(own) > 1]):
        return None
    ends = [abs(end) for end in rare_extremes(train, min_rows)]
    extremes = {whole for end in ends for whole in (int(end), round(end))}
    return Figure(value=np.mean([not extremes.isdisjoint(own) for own in numbers]), chance=0.0)


def _whole_part(number: str) -> int:
    return int(number.partition(".")[0].replace(",", "")[:30])


def _whole_parts(number: str) -> set[int]:
    """A comma may also part two numbers."""
    return {_whole_part(part) for part in number.split(",") if len(part) > 3}


def _labels(column: pa.ChunkedArray) -> list[str]:
    if arrow.is_text(column.type):
        labels = pc.unique(arrow.plain(column)).drop_null()[: MAX_LABELS + 1].to_pylist()
    elif arrow.is_interval(getattr(column.type, "value_type", column.type)):
        chunks = (getattr(chunk, "dictionary", chunk) for chunk in column.chunks)
        labels = list({str(one) for chunk in chunks for one in chunk[:10_000].to_pandas()})
    else:
        return []
    return labels if len(labels) <= MAX_LABELS else []
