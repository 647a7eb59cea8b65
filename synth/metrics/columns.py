"""One modelled column against the training table: its shape, and what it has lost."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import stats

from synth.metrics.features import Category, Feature
from synth.metrics.figures import ColumnScore, Figure
from synth.metrics.individuals import firsts
from synth.metrics.inputs import Inputs
from synth.metrics.noise import FALSE_ALARM, design_effect, design_effects, fewest_by_chance, sigmas
from synth.spec.columns import Role

MIN_SHARE = 0.001
"""Categories and nulls under this share of the rows may be lost."""
MAX_NUMERIC_LEVELS = 20
"""A number with this few distinct values is also checked for lost ones."""


def score_column(feature: Feature, role: Role, inputs: Inputs) -> ColumnScore:
    subsets, width = inputs.subsets.tables, inputs.width
    min_rows, people = inputs.thresholds[feature.reader.name]
    columns = [feature.reader.read(table) for table in subsets]
    rows = np.array([len(column) for column in columns])
    codes, size = _codes(columns)
    counts = np.stack([np.bincount(own, minlength=size) for own in codes])
    holders = np.bincount(codes[0][firsts(codes[0], people)], minlength=size)
    values = counts[:, :-1]
    sources = inputs.sources_of(feature.reader.name, inputs.subsets)
    effect, effects = design_effect(codes[0], sources), design_effects(codes[0], size, sources)
    if isinstance(feature, Category):
        shape = _total_variation(counts, holders >= min_rows, width, effect)
        kept = holders[:-1] >= min_rows
        unprotected = values[0] * kept
    else:
        shape = _kolmogorov_smirnov(counts, min_rows, width, effect)
        inside = _without_extremes(holders[:-1], min_rows)
        unprotected = values[0] * inside // holders[:-1].clip(1)
        kept = (inside >= min_rows) & (np.count_nonzero(values[0]) <= MAX_NUMERIC_LEVELS)
    noise = inputs.noise(feature.reader.name)
    unprotected = (unprotected - int(noise * rows[0])).clip(0)
    levels, of_mode = np.vstack([unprotected, values[1:]]), effects[counts[0].argmax()]
    return ColumnScore(
        name=feature.reader.name,
        role=role,
        shape=shape.allowing(noise),
        lost_nulls=lost_nulls(inputs, feature.reader.name),
        lost_category=_shortfall(levels[:, kept], rows, width, effects[:-1][kept]),
        lost_variety=_shortfall(_off_mode(levels), rows, width, of_mode),
    )


def lost_nulls(inputs: Inputs, name: str) -> Figure | None:
    subsets, min_rows = inputs.subsets.tables, inputs.decisions.min_rows
    nulls = np.array([[_null_count(table[name])] for table in subsets])
    nulls[0] -= int(inputs.noise(name) * len(subsets.train))
    if nulls[0, 0] < min_rows:
        return None
    with_nulls = sum(_null_count(column) >= min_rows for column in subsets.train.columns)
    is_null = subsets.train[name].is_null().to_numpy()
    effect = design_effect(is_null, inputs.sources_of(name, inputs.subsets))
    return _shortfall(nulls, np.array([len(table) for table in subsets]), with_nulls, effect)


def _null_count(column: pa.ChunkedArray) -> int:
    return pc.count(column, mode="only_null").as_py()


def _codes(columns: list[pa.Array]) -> tuple[list[np.ndarray], int]:
    """Each table's values as ranks among all, with NaN after them and null last; and how many."""
    joined = pa.concat_arrays(columns).dictionary_encode()
    order = np.append(pc.array_sort_indices(joined.dictionary).to_numpy(), len(joined.dictionary))
    codes = joined.indices.fill_null(len(joined.dictionary)).to_numpy()
    ends = np.cumsum([len(column) for column in columns[:-1]])
    return np.split(order.argsort()[codes], ends), len(order)


def _total_variation(counts: np.ndarray, kept: np.ndarray, width: int, effect: float) -> Figure:
    """The share by which train's kept categories fall short, wherever the rare ones have gone."""
    rows = counts.sum(1)
    train, holdout, synthetic = (counts / rows[:, None])[:, kept]
    variances = train * (1 - train) * (1 / rows[0] + 1 / rows[2]) * effect
    expected = np.sqrt(variances / (2 * math.pi)).sum()
    chance = expected + sigmas(width) * math.sqrt(variances.sum() / 2)
    return Figure(
        value=(train - synthetic).clip(0).sum(),
        real=(train - holdout).clip(0).sum(),
        chance=min(1.0, chance),
    )


def _kolmogorov_smirnov(counts: np.ndarray, min_rows: int, width: int, effect: float) -> Figure:
    rows = counts.sum(1)
    train, holdout, synthetic = counts.cumsum(1) / rows[:, None]
    noise = stats.kstwobign.isf(FALSE_ALARM / width) * math.sqrt(1 / rows[0] + 1 / rows[2])
    return Figure(
        value=np.abs(train - synthetic).max(),
        real=np.abs(train - holdout).max(),
        chance=min(1.0, noise * math.sqrt(effect) + min_rows / rows[0]),
    )


def _without_extremes(counts: np.ndarray, min_rows: int) -> np.ndarray:
    """`counts` of ascending values, less the rows at each end that protection may remove."""
    from_below, from_above = counts.cumsum(), counts[::-1].cumsum()[::-1]
    return np.minimum(counts, np.minimum(from_below, from_above) - min_rows).clip(0)


def _off_mode(counts: np.ndarray) -> np.ndarray:
    """(tables, 1): the values that differ from each table's own most common one."""
    return counts.sum(1, keepdims=True) - counts.max(1, keepdims=True, initial=0)


def _shortfall(
    counts: np.ndarray, rows: np.ndarray, tests: int, effects: np.ndarray | float
) -> Figure | None:
    """The worst of several counts (tables, kinds), as the share of its expected rows missing.

    A kind that few people hold comes and goes with them, so each count has a design effect.
    """
    is_common = counts[0] >= max(1, MIN_SHARE * rows[0])
    counts, effects = counts[:, is_common], np.broadcast_to(effects, is_common.shape)[is_common]
    if not counts.size:
        return None
    ratios = rows / rows[0]
    fewest = effects * fewest_by_chance(counts[0] / effects, ratios[2], tests * counts.shape[1])
    worst = int(np.argmax((fewest - counts[2]) / np.maximum(fewest, 1)))
    expected = counts[0, worst] * ratios
    _, real, value = (1 - counts[:, worst] / expected).clip(0)
    return Figure(value=value, real=real, chance=1 - fewest[worst] / expected[2])
