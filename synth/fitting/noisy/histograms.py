"""A column's histogram from noisy answers: its frequent values, and intervals for the rest."""

import math
from bisect import bisect_left

import numpy as np
import pyarrow as pa

from synth.columns.values import Allowed, State, Values
from synth.encoding.histogram import Histogram
from synth.encoding.numbers import SECONDS_A_DAY, NumberFormat
from synth.encoding.ranges import Ranges
from synth.fitting.noisy.column_budget import ColumnBudget
from synth.fitting.noisy.counts import NoisyCounts
from synth.fitting.noisy.grids import noisy_step, possible_steps
from synth.fitting.noisy.intervals import Interval, Number, noisy_intervals
from synth.storage.stored import as_numbers

# Ranges leave no gaps, so one between two intervals gets a count that is next to never drawn.
GAP_ROWS = 1e-6
LARGEST_FLOAT = 2.0**80
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800


def counts_histogram(told: NoisyCounts, nullable: bool, is_float: bool = False) -> Histogram:
    """If nothing is known, a blank that owes nothing to the rows stands in."""
    values, states = told.values, dict(sorted(told.states.items()))
    if not values and not states:
        values, states = ({}, {State.NULL: 1}) if nullable else ({0: 1}, {})
    exact = np.array(list(values), float) if is_float else as_numbers(list(values))
    counts = np.array([*values.values(), *states.values()], float)
    return Histogram(exact=exact, ranges=None, states=list(states), counts=counts)


def number_histogram(
    values: Values,
    told: NoisyCounts,
    field: pa.Field,
    form: NumberFormat,
    bounds: Allowed,
    budget: ColumnBudget,
) -> Histogram:
    """`field` has the plain type. `bounds` are what the spec's rules declare, in ticks."""
    is_float = pa.types.is_floating(field.type) and form.decimals is None
    frequent = counts_histogram(told, field.nullable, is_float)
    if not told.rest:
        return frequent
    exact = frequent.exact[: len(told.values)]
    rest = values.numbers[values.present & ~np.isin(values.numbers, exact)]
    least, most = type_limits(field.type, form)
    low, high = max(least, bounds.low), min(most, bounds.high)
    if is_float:
        step, low, high = 0, float(low), math.nextafter(high, math.inf)
    else:
        step = noisy_step(rest, possible_steps(field.type, form), budget)
        rest, low, high = rest // step, -(-low // step), high // step + 1
    is_declared = math.isfinite(bounds.low) and math.isfinite(bounds.high)
    found = noisy_intervals(rest, low, high, is_declared, budget) if low < high else []
    taken = [one // step for one in told.values if one % step == 0] if step else []
    if not (found := [one for one in found if _has_room(one.low, one.high, taken)]):
        return frequent
    ranges, counts = _as_ranges(found, step, taken)
    states = dict(sorted(told.states.items()))
    counts = [*told.values.values(), *counts, *states.values()]
    return Histogram(
        exact=exact, ranges=ranges, states=list(states), counts=np.array(counts, float)
    )


def _as_ranges(found: list[Interval], step: int, taken: list[int]) -> tuple[Ranges, list[float]]:
    edges, counts = [found[0].low], []
    for one in found:
        if _has_room(edges[-1], one.low, taken):
            edges.append(one.low)
            counts.append(GAP_ROWS)
        edges.append(one.high)
        counts.append(one.rows)
    inside = [point - edges[0] for point in taken if edges[0] <= point < edges[-1]]
    ticks = as_numbers([edge * (step or 1) for edge in edges])
    return Ranges(edges=ticks, step=step, taken=as_numbers(inside)), counts


def _has_room(low: Number, high: Number, taken: list[int]) -> bool:
    return high - low > bisect_left(taken, high) - bisect_left(taken, low)


def type_limits(kind: pa.DataType, form: NumberFormat) -> tuple[Number, Number]:
    """The least and the most ticks that can be written in the type."""
    unit = form.unit(kind)
    if pa.types.is_floating(kind):
        most = min(float(np.finfo(kind.to_pandas_dtype()).max), LARGEST_FLOAT)
        if form.decimals is not None:
            most = min(int(most) * 10**form.decimals, 10**15)
        return -most, most
    if pa.types.is_decimal(kind):
        return 1 - 10**kind.precision, 10**kind.precision - 1
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        return int(limits.min), int(limits.max)
    if pa.types.is_time(kind):
        return 0, int(SECONDS_A_DAY / unit) - 1
    most = 2 ** (kind.bit_width - 1) - 1
    if pa.types.is_duration(kind):
        return -most, most
    return max(int(_YEAR_1 / unit), -most), min(int(_YEAR_10000 / unit) - 1, most)
