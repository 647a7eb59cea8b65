"""Key and text columns, whose values are made up: their nulls, repeats and replayed values."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.fitting.decisions import Decisions
from synth.metrics.columns import lost_nulls
from synth.metrics.figures import ColumnScore, Figure
from synth.metrics.individuals import firsts
from synth.metrics.noise import SIGMAS, most_by_chance, wilson
from synth.metrics.subsets import Tables
from synth.metrics.values import Reader
from synth.spec.columns import Role


def score_made_up(
    name: str, role: Role, tables: Tables, subsets: Tables, decisions: Decisions
) -> ColumnScore:
    """Repeats and replays are counted over every row, since a subset would miss them."""
    reader = Reader.of(name, tables.train[name])
    train, holdout, synthetic = (_hashes(reader, table, None) for table in tables)
    repeated = Figure(value=_repeats(synthetic), real=_repeats(holdout), chance=_repeats(train))
    if decisions.person:
        train, holdout = (_hashes(reader, table, decisions) for table in tables[:2])
    return ColumnScore(
        name=name,
        role=role,
        shape=_null_gap(tables, name),
        lost_nulls=lost_nulls(subsets, name, decisions.min_rows),
        repeated=repeated if role is Role.KEY else None,
        replayed=_replayed(train, holdout, synthetic, decisions.min_rows),
    )


def _hashes(reader: Reader, table: pa.Table, decisions: Decisions | None) -> np.ndarray:
    """Of the values that are not null, in ascending order, once for each person who holds one."""
    present = reader.read(table).is_valid().to_numpy(zero_copy_only=False)
    hashes = reader.hashes(table)
    rows = firsts(hashes, table, decisions) if decisions else slice(None)
    return np.sort(hashes[rows][present[rows]])


def _distinct(hashes: np.ndarray) -> np.ndarray:
    return np.delete(hashes, np.flatnonzero(hashes[1:] == hashes[:-1]))


def _occurrences(values: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Both are in order, which makes this several times faster than `np.isin`."""
    return hashes.searchsorted(values, side="right") - hashes.searchsorted(values)


def _repeats(hashes: np.ndarray) -> float:
    return 1 - len(_distinct(hashes)) / len(hashes) if len(hashes) else 0.0


def _null_gap(tables: Tables, name: str) -> Figure:
    train, holdout, synthetic = (
        pc.count(table[name], mode="only_null").as_py() / len(table) for table in tables
    )
    variance = train * (1 - train) * (1 / len(tables.train) + 1 / len(tables.synthetic))
    chance = min(1.0, SIGMAS * math.sqrt(variance))
    return Figure(value=abs(synthetic - train), real=abs(holdout - train), chance=chance)


def _replayed(
    train: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray, min_rows: int
) -> Figure:
    """Made-up values also meet real ones by accident, but the holdout's as often as train's."""
    made_up = _distinct(synthetic)

    def own(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
        values = _distinct(hashes)
        is_rare = _occurrences(values, hashes) < max(2, min_rows)
        return values[is_rare & (_occurrences(values, others) == 0)]

    in_train, in_holdout = own(train, holdout), own(holdout, train)
    hits, accidents = (int(_occurrences(side, made_up).sum()) for side in (in_train, in_holdout))
    ratio = max(1, len(in_train)) / max(1, len(in_holdout))
    most = max(1, min(len(in_train), len(made_up)))
    return Figure(
        value=hits / most,
        real=min(1.0, accidents * ratio / most),
        chance=min(1.0, most_by_chance(accidents, ratio) / most),
        interval=wilson(hits / most, most),
    )
