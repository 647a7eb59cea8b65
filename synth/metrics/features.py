"""Modelled columns as one float matrix, and that matrix as bins or as points in space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.metrics.values import Reader, frequent_values
from synth.seeds import derive_rng

BINS = 10
KNOTS = 33
CATEGORY_AXES = 16


class Matrices(NamedTuple):
    """Subsets of the three tables, in random order, as (rows, features) float64."""

    train: np.ndarray
    holdout: np.ndarray
    synthetic: np.ndarray


@dataclass(frozen=True)
class Category:
    """Values become their rank by frequency in train. Rare and unseen ones share the last code."""

    reader: Reader
    levels: pa.Array

    @classmethod
    def fit(cls, reader: Reader, train: pa.Table, min_rows: int) -> Self:
        return cls(reader, frequent_values(reader.read(train), min_rows))

    @property
    def size(self) -> int:
        return len(self.levels) + 1

    @property
    def bin_count(self) -> int:
        return min(self.size, BINS + 1)

    def encode(self, table: pa.Table) -> np.ndarray:
        codes = pc.index_in(self.reader.read(table), value_set=self.levels)
        return codes.fill_null(len(self.levels)).to_numpy().astype(float)

    def bins(self, codes: np.ndarray) -> np.ndarray:
        return np.minimum(codes, BINS).astype(np.int64)

    def points(self, codes: np.ndarray) -> np.ndarray:
        """Two different categories lie about 0.7 apart: one-hot if few, random corners if many."""
        if self.size <= CATEGORY_AXES:
            corners = np.eye(self.size) / 2
        else:
            signs = derive_rng(0, "corners").choice([-1, 1], (self.size, CATEGORY_AXES))
            corners = signs / (2 * CATEGORY_AXES**0.5)
        return corners.astype(np.float32)[codes.astype(np.int64)]


@dataclass(frozen=True)
class Number:
    """Values stay as they are, with NaN for all that is not finite."""

    reader: Reader
    edges: np.ndarray
    knots: np.ndarray
    has_gaps: bool

    @classmethod
    def fit(cls, reader: Reader, train: pa.Table) -> Self:
        values = reader.numbers(train)
        finite = values[np.isfinite(values)]
        known = np.sort(finite) if len(finite) else np.zeros(1)

        def quantiles(count: int) -> np.ndarray:
            return np.unique(known[np.linspace(0, len(known) - 1, count).astype(int)])

        edges = np.unique(known)
        if len(edges) > BINS:
            edges = quantiles(BINS + 1)[:-1]
            # A spike at the minimum takes several quantiles; what lies above it needs a bin too.
            if len(edges) < BINS and len(above := known[known > edges[0]]):
                edges = np.union1d(edges, above[:1])
        return cls(reader, edges[1:], quantiles(KNOTS), len(finite) < len(values))

    @property
    def bin_count(self) -> int:
        return len(self.edges) + 2

    def encode(self, table: pa.Table) -> np.ndarray:
        return self.reader.numbers(table)

    def bins(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, values, side="right") + np.isnan(values)

    def places(self, values: np.ndarray) -> np.ndarray:
        """Close to a rank in [0, 1], but continuous: slight noise on a spike stays slight."""
        return np.interp(values, self.knots, np.linspace(0, 1, len(self.knots)))

    def points(self, values: np.ndarray) -> np.ndarray:
        axes = [np.nan_to_num(self.places(values), nan=0.5)]
        if self.has_gaps:
            axes.append(np.isnan(values) * 0.5**0.5)
        return np.stack(axes, axis=1, dtype=np.float32)


Feature = Category | Number


def encode(features: Sequence[Feature], table: pa.Table) -> np.ndarray:
    return np.stack([feature.encode(table) for feature in features]).T


def to_bins(features: Sequence[Feature], matrix: np.ndarray) -> np.ndarray:
    return np.stack([f.bins(column) for f, column in zip(features, matrix.T, strict=True)]).T


def to_points(features: Sequence[Feature], matrix: np.ndarray) -> np.ndarray:
    return np.hstack([f.points(column) for f, column in zip(features, matrix.T, strict=True)])
