"""What a column's numbers measure, so that columns can be compared and put on the calendar."""

import math
from fractions import Fraction
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding.columns import Columns
from synth.encoding.numbers import SECONDS_A_DAY, NumberFormat
from synth.parsing import arrow
from synth.storage.stored import NARROW_LIMIT, Stored

# Zone rules are looked up within years 1 to 9999.
_ZONED_SECONDS = (-62_135_000_000, 253_402_000_000)


class Scale(Stored):
    """`unit` is what one tick is worth; for times, in seconds."""

    measures: Literal["number", "timestamp", "date", "time", "duration"]
    unit: Fraction
    zone: str | None = None

    @classmethod
    def of(cls, kind: pa.DataType, format: NumberFormat) -> Self:
        kind, unit = arrow.plain_type(kind), format.unit(kind)
        if pa.types.is_timestamp(kind):
            return cls(measures="timestamp", unit=unit, zone=kind.tz)
        if pa.types.is_date(kind):
            return cls(measures="date", unit=unit)
        if pa.types.is_time(kind):
            return cls(measures="time", unit=unit)
        return cls(measures="duration" if pa.types.is_duration(kind) else "number", unit=unit)

    @property
    def is_instant(self) -> bool:
        return self.measures in ("timestamp", "date")

    @property
    def ticks_a_day(self) -> int:
        return int(SECONDS_A_DAY / self.unit)

    def amounts(self, ticks: np.ndarray) -> np.ndarray:
        """As floats in the column's own units; for times, in seconds."""
        return ticks.astype(float) * self.unit.numerator / self.unit.denominator

    def compares_with(self, other: "Scale") -> bool:
        return self.measures == other.measures or (self.is_instant and other.is_instant)

    def to_local(self, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Days since 1970 and ticks since midnight, on the wall clock."""
        if self._is_zoned:
            utc = self._seconds(ticks)
            local = pc.local_timestamp(pa.array(utc, pa.timestamp("s", self.zone)))
            ticks = ticks + (local.view(pa.int64()).to_numpy() - utc) * self.unit.denominator
        days, clock = ticks // self.ticks_a_day, ticks % self.ticks_a_day
        return days.astype(np.int64), clock.astype(np.int64)

    def from_local(self, days: np.ndarray, clock: np.ndarray) -> np.ndarray:
        ticks = times(days, self.ticks_a_day) + clock
        if not self._is_zoned:
            return ticks
        local = self._seconds(ticks)
        naive = pa.array(local, pa.timestamp("s"))
        utc = pc.assume_timezone(naive, self.zone, ambiguous="earliest", nonexistent="latest")
        return ticks + (utc.view(pa.int64()).to_numpy() - local) * self.unit.denominator

    @property
    def _is_zoned(self) -> bool:
        return self.zone not in (None, "UTC")

    def _seconds(self, ticks: np.ndarray) -> np.ndarray:
        return np.clip(ticks // self.unit.denominator, *_ZONED_SECONDS).astype(np.int64)


def scales_of(columns: Columns) -> dict[str, Scale]:
    """Of the numbers and times."""
    return {
        name: Scale.of(columns.output_schema.field(name).type, form)
        for name, form in columns.formats.items()
        if isinstance(form, NumberFormat)
    }


def times(numbers: np.ndarray, factor: int | float) -> np.ndarray:
    """The product, as Python ints where int64 could overflow."""
    if factor == 1:
        return numbers
    is_whole = numbers.dtype.kind == "i" and isinstance(factor, int)
    if is_whole and int(np.abs(numbers).max(initial=1)) * abs(factor) >= NARROW_LIMIT:
        numbers = numbers.astype(object)
    return numbers * factor


def comparable(
    first: np.ndarray, first_scale: Scale, second: np.ndarray, second_scale: Scale
) -> tuple[np.ndarray, np.ndarray]:
    """Both in one unit. Beside a date that is the day, since a date means its whole day."""
    if "date" in (first_scale.measures, second_scale.measures):
        return first_scale.to_local(first)[0], second_scale.to_local(second)[0]
    common = math.lcm(first_scale.unit.denominator, second_scale.unit.denominator)
    return times(first, int(first_scale.unit * common)), times(
        second, int(second_scale.unit * common)
    )
