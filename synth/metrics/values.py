"""Any Arrow column as floats or as bytes, so that three tables' values can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.parsing import arrow

EXACT_IN_FLOAT = 2**53
MIXER = np.uint64(0x100000001B3)
NULL_HASH = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Reader:
    """Reads the column `name` of any table in the terms of the training table's column.

    Integers too large for a float are measured from `origin`, so that neighbours stay distinct.
    """

    name: str
    type: pa.DataType
    origin: int = 0

    @classmethod
    def of(cls, name: str, column: pa.ChunkedArray) -> Self:
        column = arrow.plain(column)
        if not (pa.types.is_integer(column.type) or pa.types.is_temporal(column.type)):
            return cls(name, column.type)
        low, high = (end.as_py() or 0 for end in pc.min_max(ticks(column)).values())
        return cls(name, column.type, low if max(-low, high) > EXACT_IN_FLOAT else 0)

    @property
    def is_numeric(self) -> bool:
        return not (arrow.is_text(self.type) or arrow.is_uuid(self.type))

    def read(self, table: pa.Table) -> pa.Array:
        """A float64 or a large_binary array."""
        column = arrow.plain(table[self.name])
        try:
            if not self.is_numeric:
                return column.cast(pa.large_binary())
            if pa.types.is_temporal(self.type):
                column = ticks(column.cast(self.type, safe=False))
            return self._floats(column)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            # Arrow's own message quotes the value that it could not convert.
            raise InputError(
                f"Column {self.name!r} is {self.type} in the training table but {column.type} "
                "in another. Cast them to one type."
            ) from None

    def numbers(self, table: pa.Table) -> np.ndarray:
        """With NaN for all that is not finite."""
        values = self.read(table).to_numpy(zero_copy_only=False)
        return np.where(np.isfinite(values), values, np.nan)

    def hashes(self, table: pa.Table) -> np.ndarray:
        """One uint64 a row, equal where the values are."""
        values = self.read(table)
        if self.is_numeric:
            numbers = values.fill_null(0.0).to_numpy()
            hashes = pd.util.hash_array(np.where(np.isnan(numbers), np.nan, numbers))
        else:
            coded = values.fill_null(b"").dictionary_encode()
            distinct = coded.dictionary.to_numpy(zero_copy_only=False)
            hashes = pd.util.hash_array(distinct, categorize=False)[coded.indices.to_numpy()]
        return np.where(values.is_null().to_numpy(zero_copy_only=False), NULL_HASH, hashes)

    def _floats(self, column: pa.Array) -> pa.Array:
        if self.origin and pa.types.is_integer(column.type):
            column = pc.subtract(column.cast(pa.decimal128(20)), _as_decimal(self.origin))
            return column.cast(pa.float64())
        # Adding also turns -0.0 into 0.0, which hashes differently.
        return pc.add(column.cast(pa.float64(), safe=False), float(-self.origin))


def frequent_values(values: pa.Array, min_rows: int) -> pa.Array:
    """Those that so many rows hold, the commonest first."""
    distinct, counts = values.value_counts().flatten()
    order = np.argsort(-counts.to_numpy(), kind="stable")
    return distinct.take(order[counts.to_numpy()[order] >= min_rows])


def row_hashes(readers: Sequence[Reader], table: pa.Table) -> np.ndarray:
    hashes = np.zeros(len(table), dtype=np.uint64)
    for reader in readers:
        hashes = hashes * MIXER + reader.hashes(table)
    return hashes


def _as_decimal(number: int) -> pa.Scalar:
    return pa.scalar(number, pa.decimal128(20))


def ticks(column: pa.Array) -> pa.Array:
    """A time as a count of its unit. Any other column stays as it is."""
    if not pa.types.is_temporal(column.type):
        return column
    return column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
