"""Numbers and times as whole ticks, so that no value passes through a float that cannot hold it."""

from decimal import Context, Decimal
from fractions import Fraction
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.values import State, Values
from synth.parsing.arrow import dressed, plain, plain_type
from synth.storage.stored import Stored, as_numbers

SECONDS_A_DAY = 86_400
TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SPECIAL_FLOATS = {
    State.NAN: np.nan,
    State.POSITIVE_INFINITY: np.inf,
    State.NEGATIVE_INFINITY: -np.inf,
}
_EXACT = Context(prec=80)


class NumberFormat(Stored):
    """`decimals` is the grid of a float column that has one; such a column is held as ticks too.

    `dusty` are its frequent floats that lie a hair off that grid, as 3 * 1.1 does, in rising order.
    Each is written in place of the grid's own.
    """

    kind: Literal["number"] = "number"
    decimals: int | None = None
    dusty: list[float] = []

    def unit(self, kind: pa.DataType) -> Fraction:
        """What one tick is worth; for times, in seconds."""
        kind = plain_type(kind)
        if pa.types.is_date(kind):
            return Fraction(SECONDS_A_DAY) if pa.types.is_date32(kind) else Fraction(1, 1000)
        if pa.types.is_temporal(kind):
            return Fraction(1, TICKS_A_SECOND[kind.unit])
        return Fraction(10) ** -(kind.scale if pa.types.is_decimal(kind) else self.decimals or 0)

    def read(self, column: pa.ChunkedArray) -> Values:
        array = plain(column)
        nulls = array.is_null().to_numpy(zero_copy_only=False)
        if pa.types.is_floating(array.type):
            floats = array.cast(pa.float64()).fill_null(0.0).to_numpy()
            return self._read_floats(floats).marked(nulls, State.NULL)
        return Values.of(_ticks(array)).marked(nulls, State.NULL)

    def write(self, values: Values, kind: pa.DataType) -> pa.Array:
        inner, nulls = plain_type(kind), values.states == State.NULL
        if pa.types.is_floating(inner):
            array = pa.array(self._floats(values).astype(inner.to_pandas_dtype()), mask=nulls)
        elif pa.types.is_decimal(inner):
            array = _decimals(values.numbers, nulls, inner)
        else:
            storage = _storage(inner)
            ticks = values.numbers.astype(storage.to_pandas_dtype())
            array = pa.array(ticks, storage, mask=nulls).view(inner)
        return dressed(array, kind)

    def _read_floats(self, floats: np.ndarray) -> Values:
        states = np.select(
            [np.isnan(floats), floats == np.inf, floats == -np.inf], list(SPECIAL_FLOATS), 0
        ).astype(np.int8)
        numbers = np.where(states == 0, floats, 0.0)
        if self.decimals is not None:
            scaled = np.clip(numbers, -1e18, 1e18) * 10.0**self.decimals
            numbers = np.rint(np.clip(scaled, -1e18, 1e18)).astype(np.int64)
        return Values(numbers, states)

    def _floats(self, values: Values) -> np.ndarray:
        floats = values.numbers.astype(np.float64) / 10.0 ** (self.decimals or 0)
        if self.dusty:
            dusty = np.array(self.dusty)
            ticks = self._read_floats(dusty).numbers
            at = np.searchsorted(ticks, values.numbers).clip(max=len(ticks) - 1)
            floats = np.where(ticks[at] == values.numbers, dusty[at], floats)
        for state, special in SPECIAL_FLOATS.items():
            floats[values.states == state] = special
        return floats


def _storage(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_integer(kind):
        return kind
    return pa.int32() if kind.bit_width == 32 else pa.int64()


def _unscaled(kind: pa.DataType) -> pa.DataType:
    """A type with the layout of a 256-bit copy of `kind`, whose values are its ticks."""
    return pa.decimal256(kind.precision, 0)


def _ticks(array: pa.Array) -> np.ndarray:
    if not pa.types.is_decimal(array.type):
        return as_numbers(array.view(_storage(array.type)).fill_null(0).to_numpy())
    kind = array.type
    whole = array.cast(pa.decimal256(kind.precision, kind.scale)).view(_unscaled(kind))
    whole = whole.fill_null(Decimal(0))
    if (pc.max(pc.abs(whole)).as_py() or 0) < 2**63:
        return as_numbers(whole.cast(pa.int64()).to_numpy())
    return as_numbers([int(tick) for tick in whole.to_pylist()])


def _decimals(ticks: np.ndarray, nulls: np.ndarray, kind: pa.DataType) -> pa.Array:
    if ticks.dtype == object:
        scaled = [Decimal(tick).scaleb(-kind.scale, _EXACT) for tick in ticks]
        return pa.array(scaled, kind, mask=nulls)
    whole = pa.array(ticks, mask=nulls).cast(pa.decimal256(76, 0))
    return whole.view(pa.decimal256(76, kind.scale)).cast(kind)
