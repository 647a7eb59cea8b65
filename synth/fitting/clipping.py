"""What protection cuts off the ends of each column of numbers. It describes real rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synth.columns.people import People
from synth.encoding.numbers import NumberFormat
from synth.fitted.decisions import Decisions
from synth.fitting.counted.decimals import find_decimals
from synth.fitting.counted.histograms import fit_histogram
from synth.parsing import arrow
from synth.spec.columns import Role


class Clipped(NamedTuple):
    """Synthetic values lie in [low, high], and `rows` real ones do not. A model counts those as
    if at the bound, which takes `sum_share` of the summed sizes off the column's sum."""

    low: float
    high: float
    rows: int
    sum_share: float


def clipped(table: pa.Table, decisions: Decisions) -> dict[str, Clipped]:
    """For each column of plain numbers that loses some extremes."""
    table = decisions.typed(table)
    thresholds = decisions.thresholds(table)
    names = [one.name for one in decisions.released if one.role == Role.NUMBER]
    found = {
        name: _clipped(table[name], *thresholds[name])
        for name in names
        if arrow.is_number(table[name].type)
    }
    return {name: one for name, one in found.items() if one}


def _clipped(column: pa.ChunkedArray, min_rows: int, people: People) -> Clipped | None:
    is_float = pa.types.is_floating(arrow.plain_type(column.type))
    form = NumberFormat(decimals=find_decimals(column, min_rows) if is_float else None)
    values = form.read(column)
    histogram = fit_histogram(values, min_rows, people, is_continuous=True, nullable=True)
    if not (ends := histogram.ends()):
        return None
    numbers, (low, high) = values.numbers[values.present], ends
    if not (rows := int(np.count_nonzero((numbers < low) | (numbers > high)))):
        return None
    sizes = numbers.astype(float) / float(np.abs(numbers).max())
    kept = numbers.clip(low, high).astype(float) / float(np.abs(numbers).max())
    # Rounded, because with the other rows in hand an exact share would give away the extremes.
    share = round(float((sizes - kept).sum() / np.abs(sizes).sum()), 2)
    ticks = float(1 / form.unit(column.type))
    return Clipped(float(low) / ticks, float(high) / ticks, rows, share)
