"""Bin edges for a plot. They are round numbers, so that none is a value from the table."""

import datetime as dt
import math

import numpy as np
import pyarrow as pa

from synth.metrics.values import ticks
from synth.parsing import arrow

BINS = 20
DAY = 86_400
_CLOCK_STEPS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, DAY)
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def as_floats(values: pa.Array) -> np.ndarray:
    """Times become seconds, and nulls NaN. What would overflow in rounding is drawn in."""
    scale, most = 1.0, 1e300
    if arrow.is_time(values.type):
        if pa.types.is_date(values.type):
            values = values.cast(pa.timestamp("s"), safe=False)
        scale, most = _SECONDS[values.type.unit], 1e13
        values = ticks(values)
    floats = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) * scale
    return np.where(np.isinf(floats), floats, floats.clip(-most, most))


def is_skewed(ascending: np.ndarray) -> bool:
    """Whether even bins would put most rows in the first two."""
    return bool(ascending[0] >= 0 and ascending[len(ascending) * 2 // 3] < ascending[-1] / 10)


def even_edges(ascending: np.ndarray, kind: pa.DataType) -> np.ndarray:
    low, high = ascending[0], ascending[-1]
    least = max(high / BINS - low / BINS, abs(low) * 1e-9, 1e-12)
    if arrow.is_time(kind):
        longer = (step for step in _CLOCK_STEPS if step >= least)
        step = next(longer, DAY * _round_up(least / DAY))
    else:
        step = _round_up(max(least, 1) if pa.types.is_integer(kind) else least)
    return np.arange(math.floor(low / step), math.floor(high / step) + 2) * float(step)


def growing_edges(ascending: np.ndarray) -> np.ndarray:
    """0, then a stretch of 1, 2, 5, 10, 20 and so on."""
    top = _round_up(max(ascending[-1], 1e-12))
    powers = 10.0 ** (math.floor(math.log10(top)) - np.arange(7)[::-1])
    ladder = np.outer(powers, [1, 2, 5]).ravel()
    smallest = ascending[ascending > 0][0]
    return np.append(0, ladder[(ladder > smallest / 2.5) & (ladder <= top * 1.01)])


def label(edge: float, kind: pa.DataType, span: float) -> str:
    if arrow.is_instant(kind):
        moment = np.datetime_as_string(
            np.datetime64(round(edge), "s"), "D" if span > BINS * DAY / 4 else "s"
        )
        return str(moment).replace("T", " ")
    if arrow.is_time(kind):
        return str(dt.timedelta(seconds=round(edge)))
    return f"{edge:z,.10g}" if abs(edge) >= 10_000 else f"{edge:z.10g}"


def _round_up(size: float) -> float:
    power = 10.0 ** math.floor(math.log10(size))
    return next(power * times for times in (1, 2, 5, 10) if power * times >= size)
