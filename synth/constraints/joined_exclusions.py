"""Find the values that never occur with some of another row's, at an end of a history, or with
or without children."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from synth.columns.values import Values
from synth.constraints.absence import absent_in_families
from synth.constraints.exclusions import (
    MAX_COUNTED_VALUES,
    SPIKE_SHARE,
    Axis,
    Exclusion,
    Exclusions,
)
from synth.constraints.joined_search import MIN_FAMILIES, JoinedSearch
from synth.context.keys import LEFT, PLACE, Join, To, children_key
from synth.encoding.histogram import Histogram
from synth.spec.columns import Role

MAX_AXES = 30
"""Of each row."""
MAX_NUMBER_LEVELS = 20
MIN_TIME_SPIKE = 3
"""Times as many rows as the next most frequent time has."""
_ZERO = Axis(exact=np.zeros(1, np.int64), states=[])


def find_exclusions_across(
    real: JoinedSearch, joins: list[Join], skipped: Collection[str], beside: Sequence[Join] = ()
) -> list[Exclusions]:
    """One, or none. The `joins` lead to private rows; the row before brings both ends of the
    history with it, and a table of children whether there are any. A column that is `skipped` is so
    in the row before too. The columns of the rows `beside` it count as the row's own."""
    own, others = dict(islice(axes_of(real, None, skipped), MAX_AXES)), dict[str, Axis]()
    for join in beside:
        own |= dict(islice(axes_of(real, join, skipped), MAX_AXES))
    for join in joins:
        if join.to == To.PREVIOUS:
            others |= {PLACE: _ZERO, LEFT: _ZERO} | {join.key(c): axis for c, axis in own.items()}
        elif join.to == To.CHILDREN:
            is_childless = real[key := children_key(join.table)].numbers == 0
            others |= {key: _ZERO} if is_childless.any() else {}
        else:
            others |= dict(islice(axes_of(real, join, skipped), MAX_AXES))
    axes, pairs = own | others, []
    cells = {key: axis.cells(real[key]) for key, axis in axes.items()}
    for column, other in ((column, other) for column in own for other in others):
        shape = axes[column].size, axes[other].size
        held, holders = _families(real.families, cells[column], cells[other], shape)
        absent = absent_in_families(held, holders, real.min_rows, len(own) * len(others))
        if absent.any():
            pairs.append(Exclusion.of(column, other, np.pad(absent, (0, 1))))
    return [Exclusions(axes=axes).only(pairs)] if pairs else []


def axes_of(
    real: JoinedSearch, join: Join | None, skipped: Collection[str]
) -> Iterator[tuple[str, Axis]]:
    columns = real.columns[table := join.table if join else real.name]
    roles = {one.name: one.role for one in columns.treatments}
    for column, support in real.all_supports[table].items():
        is_computed = not join and real.is_computed(column)
        if (key := join.key(column) if join else column) not in skipped and not is_computed:
            exact = _told_apart(support, real[key], roles.get(column, Role.CATEGORY))
            axis = Axis(exact=exact, states=support.states)
            cells = axis.cells(real[key])
            if real.are_many(cells != np.bincount(cells).argmax(), MIN_FAMILIES):
                yield key, axis


def _told_apart(support: Histogram, values: Values, role: Role) -> np.ndarray:
    """All the values of a column that has few, and else its spikes. A quantity keeps only one,
    such as zero: that its far ends never meet is no more than a correlation. A time keeps one that
    stands out, such as 9999-12-31."""
    most = {Role.NUMBER: MAX_NUMBER_LEVELS, Role.TIME: 0}.get(role, MAX_COUNTED_VALUES)
    if len(support.exact) <= most and not support.ranges:
        return support.exact
    distinct, counts = np.unique(values.numbers[values.present], return_counts=True)
    second, top = np.sort(np.append(counts, [0, 0]))[-2:]
    least = {Role.NUMBER: top, Role.TIME: MIN_TIME_SPIKE * second}.get(role, 0)
    spikes = distinct[counts >= max(least, SPIKE_SHARE * len(values))]
    return support.exact[np.isin(support.exact, spikes)]


def _families(
    families: np.ndarray, first: np.ndarray, second: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """How many hold each cell, row and column of the table, less each axis's unjudged last."""
    height, width = shape[0] - 1, shape[1] - 1
    codes = (families.astype(np.int64) * height + first) * width + second
    codes = _distinct(codes[(first < height) & (second < width)])
    held = np.bincount(codes % (height * width), minlength=height * width).reshape(height, width)
    in_rows = _distinct(codes // width) % height
    in_columns = _distinct(codes // (height * width) * width + codes % width) % width
    return held, (np.bincount(in_rows, minlength=height), np.bincount(in_columns, minlength=width))


def _distinct(codes: np.ndarray) -> np.ndarray:
    codes = np.sort(codes)
    return codes[np.diff(codes, prepend=-1) != 0]
