"""A few synthetic histories as lines. No real one is ever drawn: each would be one person's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synth.columns import arrow
from synth.fitting.related.decisions import DatabaseDecisions
from synth.spec.columns import Role
from synth.tables.related.database import Database
from synth.transform.numbers import NumberFormat

MOST_TABLES, MOST_HISTORIES, LEAST_STEPS, MOST_STEPS = 3, 4, 4, 200


class History(NamedTuple):
    """`points` suit an SVG polyline of 100 by 100, in which y grows downwards."""

    table: str
    column: str
    order: str
    steps: int
    points: str


def histories(synthetic: Database, decisions: DatabaseDecisions) -> Iterator[History]:
    """Each owner's rows are together in `synthetic`, as they are once it is ready for scoring."""
    graph = decisions.graph
    ordered = [(name, order) for name in graph.owning if (order := graph.tables[name].order)]
    for name, order in ordered[:MOST_TABLES]:
        own, owners = decisions.tables[name], synthetic.owners[name]
        table = own.typed(synthetic.tables[name])
        numbers = [t.name for t in own.released if t.role == Role.NUMBER and t.name != order]
        column = max(numbers, key=lambda one: arrow.codes(table[one]).max(initial=0), default=None)
        long_enough = np.flatnonzero(np.bincount(owners[owners >= 0]) >= LEAST_STEPS)
        for owner in long_enough[:MOST_HISTORIES]:
            first, *others = np.flatnonzero(owners == owner)
            rows = table.slice(first, min(len(others) + 1, MOST_STEPS))
            heights = _scaled(rows[column]) if column else np.linspace(0, 100, len(rows))
            points = zip(_scaled(rows[order]), 100 - heights, strict=True)
            drawn = " ".join(f"{x:.1f},{y:.1f}" for x, y in points if np.isfinite(x + y))
            yield History(name, column or "rows so far", order, len(rows), drawn)


def _scaled(column: pa.ChunkedArray) -> np.ndarray:
    """From 0 to 100, and NaN where there is no number."""
    values = NumberFormat().read(column)
    numbers = np.where(values.present, values.numbers.astype(float), np.nan)
    known = numbers[values.present]
    return 100 * (numbers - known.min()) / (np.ptp(known) or 1) if len(known) else numbers
