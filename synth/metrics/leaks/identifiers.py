"""Values, and combinations of a few values, that only one person holds and that come out again."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from synth.metrics.figures import Figure, GroupScore
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.group_search import HOLDOUT, SYNTHETIC, TRAIN, suspect_groups
from synth.metrics.noise import LEARNED_ODDS, share_beside
from synth.metrics.subsets import Tables
from synth.metrics.values import MIXER, Reader
from synth.seeds import derive_rng

MIN_PEOPLE = 5
MAX_KEPT = 5


class Identifiers:
    """A guessed person may be a product, whose one row would hide the others. So the groups are
    then also sought with each row as a person."""

    def __init__(self, inputs: Inputs) -> None:
        self._people = _Victims(inputs, inputs.victims)
        self._all = [self._people]
        if inputs.decisions.is_person_guessed:
            self._all.append(_Victims(inputs, inputs.apart.tables))

    def in_column(self, name: str) -> Figure | None:
        return self._people.in_column(name)

    def in_groups(self) -> list[GroupScore]:
        """The worst few of the groups that the search suspects."""
        found = [group for victims in self._all for group in victims.in_groups()]
        return sorted(found, key=lambda group: -group.figure.excess)[:MAX_KEPT]


class _Victims:
    """It reads one real row of each victim, and every synthetic row."""

    def __init__(self, inputs: Inputs, tables: Tables) -> None:
        self._names, self._seed = list(inputs.thresholds), inputs.seed
        self._sides = np.repeat(np.arange(3, dtype=np.int8), [len(table) for table in tables])
        self._codes = np.stack([_codes(name, tables) for name in self._names])
        self._thresholds = [threshold.min_rows for threshold in inputs.thresholds.values()]

    def in_column(self, name: str) -> Figure | None:
        return self._reproduced([self._names.index(name)])

    def in_groups(self) -> list[GroupScore]:
        groups = sorted(suspect_groups(self._codes, self._sides, derive_rng(self._seed, "groups")))
        return [
            GroupScore(columns=[self._names[j] for j in group], figure=figure)
            for group in groups
            if (figure := self._reproduced(group))
        ]

    def _reproduced(self, group: Sequence[int]) -> Figure | None:
        """Of the people whom the group tells from all others, the share whose values come out."""
        keys = np.zeros(len(self._sides), np.uint64)
        for j in group:
            keys = keys * MIXER + self._codes[j].astype(np.uint64)
        cells = pd.factorize(keys)[0] if len(group) > 1 else self._codes[group[0]]
        is_real = self._sides != SYNTHETIC
        real, synthetic = (np.bincount(cells, rows) for rows in (is_real, ~is_real))
        rows = np.flatnonzero(is_real & (real[cells] == 1))
        for j in group:
            rows = rows[~self._is_kept_by_own_row(j, rows)]
        is_hit = synthetic[cells[rows]] > 0
        train, holdout = (is_hit[self._sides[rows] == side] for side in (TRAIN, HOLDOUT))
        if min(len(train), len(holdout)) < MIN_PEOPLE:
            return None
        # The search may have looked at any group of this size.
        return share_beside(train, holdout, math.comb(len(self._names), len(group)), LEARNED_ODDS)

    def _is_kept_by_own_row(self, j: int, rows: np.ndarray) -> np.ndarray:
        """Protection keeps a value from its threshold on, and so favours the people who bring one
        just there. That is the spec's choice, so such people are left out on both sides."""
        codes = self._codes[j]
        others = np.bincount(codes, self._sides == TRAIN)[codes[rows]]
        others -= self._sides[rows] == TRAIN
        threshold = self._thresholds[j]
        return (others >= threshold - 1) & (others < max(threshold, MIN_PEOPLE))


def _codes(name: str, tables: Tables) -> np.ndarray:
    reader = Reader.of(name, tables.train[name])
    values = pa.concat_arrays([reader.read(table) for table in tables])
    return values.dictionary_encode(null_encoding="encode").indices.to_numpy()
