"""pandas' periods, as the moments at which they start."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from synth.encoding.forms.step import Column, Step
from synth.parsing import arrow
from synth.parsing.texts import by_distinct


class Periods(Step):
    kind: Literal["periods"] = "periods"

    def describe(self) -> str:
        return f"periods of frequency {self.field.type.freq}"

    def applies_to(self, kind: pa.DataType) -> bool:
        return arrow.is_period(kind)

    def read(self, column: pa.ChunkedArray) -> list[Column]:
        starts = by_distinct(column.combine_chunks().storage, self._starts)
        return [(self.field.with_type(starts.type), starts)]

    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        ordinals = by_distinct(arrow.plain(typed[self.name]), self._ordinals)
        return self.field, self.field.type.wrap_array(ordinals)

    def plainly(self, text: str) -> str:
        try:
            period = pd.Period(text, self.field.type.freq)
        except ValueError:
            return text
        return text if period is pd.NaT else str(self._starts(pa.array([period.ordinal]))[0])

    @property
    def _unit(self) -> str:
        """Of a frequency such as M, W-SUN or 15min. Those under a day are in lower case."""
        letters = self.field.type.freq.lstrip("0123456789")
        return "ns" if letters == "ns" else "us" if letters.islower() else "D"

    def _starts(self, ordinals: pa.Array) -> pa.Array:
        periods = pd.PeriodIndex.from_ordinals(ordinals.to_numpy(), freq=self.field.type.freq)
        # Days and finer units are counted from 1970, as Arrow counts them.
        return pa.array(periods.asfreq(self._unit, "start").asi8.view(f"datetime64[{self._unit}]"))

    def _ordinals(self, starts: pa.Array) -> pa.Array:
        ticks = starts.to_numpy(zero_copy_only=False).view(np.int64)
        periods = pd.PeriodIndex.from_ordinals(ticks, freq=self._unit)
        return pa.array(periods.asfreq(self.field.type.freq, "start").asi8, pa.int64())
