"""How a row makes each word more or less likely."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing import arrow
from synth.storage.stored import Numbers, Stored


def rounded(values: np.ndarray) -> np.ndarray:
    """To three digits, which keeps the file small."""
    return np.array([float(f"{value:.3g}") for value in values.tolist()])


def as_floats(values: pa.Array) -> np.ndarray:
    """Numbers, flags and times on one scale, with NaN for null."""
    if pa.types.is_temporal(values.type):
        values = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


class Bands(Stored):
    """A column in a few bands: its common `levels` if it is text, or else the nearest of
    `centres`. One more band holds the rest."""

    column: str
    levels: list[str] = []
    centres: list[float] = []

    @property
    def count(self) -> int:
        return len(self.levels) + len(self.centres) + 1

    def of(self, column: pa.ChunkedArray | pa.Array) -> np.ndarray:
        values, rest = arrow.plain(column), self.count - 1
        if arrow.is_text(values.type):
            found = pc.index_in(values, pa.array(self.levels, values.type))
            return np.asarray(found.fill_null(rest).to_numpy().astype(np.int64))
        numbers, centres = as_floats(values), np.array(self.centres)
        nearest = np.searchsorted(centres[1:] / 2 + centres[:-1] / 2, numbers)
        return np.where(np.isnan(numbers), rest, nearest)


class Tilt(Stored):
    """A factor for each symbol in each of `count` bands. `cells`, which are band * symbols +
    symbol, have their `own`. In all other bands a symbol has its `usual` one."""

    count: int
    usual: Numbers
    cells: Numbers
    own: Numbers

    @cached_property
    def factors(self) -> np.ndarray:
        factors = np.tile(self.usual.astype(np.float32), (self.count, 1))
        factors.flat[self.cells] = self.own
        return factors

    def raised(self, power: float) -> "Tilt":
        own, usual = (rounded(factors**power) for factors in (self.own, self.usual))
        return Tilt(count=self.count, usual=usual, cells=self.cells, own=own)


Tilts = dict[int, Tilt]
"""By the number of the trait whose bands each is for."""


def tilted(start: np.ndarray, tilts: Tilts, traits: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """For each row, `start` times the factors of its bands."""
    factors = np.tile(start.astype(np.float32), (rows, 1))
    for at, tilt in tilts.items():
        factors *= tilt.factors[traits[at]]
    return factors
