"""Moments as a count of seconds, or of finer units, since 1970."""

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.texts import matches, trimmed
from synth.storage.stored import Stored

Unit = Literal["s", "ms", "us", "ns"]
UNIT_NAMES: dict[Unit, str] = {
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
}
INTEGER = r"^-?[1-8]?\d{1,18}$"
"""Digits that an int64 holds."""
TICKS_A_SECOND: dict[Unit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Epochs(Stored):
    """0 and -1 stand for no time at all, as do counts outside the years 1 to 9999."""

    kind: Literal["epochs"] = "epochs"
    unit: Unit

    @property
    def type(self) -> pa.DataType:
        return pa.timestamp(self.unit, "UTC")

    def describe(self) -> str:
        return f"times written as {UNIT_NAMES[self.unit]} since 1970"

    def read(self, values: pa.Array) -> pa.Array:
        if not pa.types.is_integer(values.type):
            values = trimmed(values)
            values = pc.if_else(matches(values, INTEGER), values, None)
        ticks = values.cast(pa.int64(), safe=False)
        seconds = pc.divide(ticks, TICKS_A_SECOND[self.unit])
        is_dated = pc.and_(pc.greater(seconds, -62_135_596_800), pc.less(seconds, 253_402_300_800))
        is_set = pc.invert(pc.is_in(ticks, pa.array([0, -1])))
        return pc.if_else(pc.and_(is_dated, is_set), ticks, None).view(self.type)

    def write(self, values: pa.Array) -> pa.Array:
        return values.view(pa.int64())
