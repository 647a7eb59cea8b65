"""Pairs of rows that share a key, and what else they have in common.

Each question is put to a bounded number of pairs, so it costs the same in a table of any length.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synth.columns.people import ranks_within
from synth.inference.people.profiles import Kind, Profile

MAX_KEYS = 600
MAX_PAIRS = 1200
MAX_PAIRS_A_KEY = 40
STRANGERS = 5000
# A column is fixed if the pairs agree in it this share of the way from chance to always, which
# leaves room for typing errors and for people who move house.
FIXED = 0.85
# Agreement counts as evidence only if luck would give it less than once in e to this power.
MIN_SURPRISE = 12
# Two numbers are near if fewer than this share of rows lie between them.
NEAR = 0.05


@dataclass(frozen=True)
class Pairs:
    """Row `first[i]` is paired with row `second[i]`."""

    first: np.ndarray
    second: np.ndarray

    @classmethod
    def sharing(cls, keys: np.ndarray, rng: np.random.Generator) -> "Pairs":
        """About as many for each key that repeats, so that a frequent placeholder counts once."""
        counts = np.bincount(keys + 1)
        repeated = np.flatnonzero(counts[1:] > 1) + 1
        chosen = rng.choice(repeated, min(len(repeated), MAX_KEYS), replace=False)
        most = min(MAX_PAIRS // max(len(chosen), 1), MAX_PAIRS_A_KEY)
        kept = np.zeros(len(counts), np.float32)
        kept[chosen] = 4 * most / counts[chosen]
        rows = np.flatnonzero((kept > 0)[keys + 1])
        rows = rng.permutation(rows[rng.random(len(rows)) < kept[keys[rows] + 1]])
        rows = rows[np.argsort(keys[rows], kind="stable")]
        ranks = ranks_within(keys[rows])
        seconds = np.flatnonzero((ranks > 0) & (ranks <= most))
        return cls(rows[seconds - 1], rows[seconds])

    @classmethod
    def neighbouring(cls, column: Profile, rng: np.random.Generator, apart: int = 1) -> "Pairs":
        """Rows whose values differ, and are so many places `apart` on the number line."""
        rows = np.argsort(column.codes, kind="stable")
        ends = len(rows) - column.filled + np.cumsum(column.counts)
        lower = rng.integers(column.distinct - apart, size=MAX_PAIRS)
        codes = column.order[[lower, lower + apart]]
        # Any row of each value: one fixed row would repeat its luck in every pair.
        return cls(*rows[ends[codes] - 1 - rng.integers(column.counts[codes])])

    def __len__(self) -> int:
        return len(self.first)

    def agree(self, column: Profile) -> np.ndarray:
        return column.codes[self.first] == column.codes[self.second]

    def agreement(self, column: Profile) -> float:
        """From 0 for what chance gives to 1 for always; 0 too where luck could explain it."""
        one, other = column.codes[self.first], column.codes[self.second]
        is_whole = (one < 0) == (other < 0)  # A gap in one of the two rows contradicts nothing.
        one, other = one[is_whole], other[is_whole]
        gaps = 1 - column.filled / len(column.codes)
        chance = column.chance / (gaps**2 + (1 - gaps) ** 2)  # Among such pairs.
        if not len(one) or (seen := float(np.mean(one == other))) <= chance:
            return 0.0
        # Rows that repeat may all be of one kind, and so agree across keys as well.
        if len(one) > 2 * MAX_PAIRS_A_KEY:
            chance = max(chance, float(np.mean(one == np.roll(other, len(one) // 2))))
        if chance > 0.9 or len(one) * seen * -np.log(chance) < MIN_SURPRISE:
            return 0.0
        return (seen - chance) / (1 - chance)

    def fixed(self, columns: Sequence[Profile], least: float = FIXED) -> list[Profile]:
        return [column for column in columns if self.agreement(column) >= least]

    def nearness(self, column: Profile) -> float:
        """Like `agreement`, for values that are equal or near."""
        one, other = column.codes[self.first], column.codes[self.second]
        if column.kind == Kind.LABEL:
            seen, chance = np.mean(one == other), column.chance
        else:
            one, other = column.places[one], column.places[other]
            seen = np.mean(np.abs(one - other) < NEAR)
            chance = max(column.chance, 2 * NEAR)
        return float((seen - chance) / (1 - chance)) if chance < 0.9 else 0.0

    def adjacency(self, column: Profile) -> float:
        """The share of pairs whose values are next to each other, as minutes are along a clock."""
        if column.kind == Kind.LABEL or not column.is_many_valued:
            return 0.0
        ranks = np.append(np.argsort(column.order), -9)
        return float(
            np.mean(abs(ranks[column.codes[self.first]] - ranks[column.codes[self.second]]) == 1)
        )

    def luck(self, column: Profile) -> float:
        """The deviation of `nearness` among strangers. It is wide where most rows agree anyway."""
        return float(np.sqrt(column.chance / (1 - column.chance) / len(self)))

    def bits(self, columns: Sequence[Profile], rng: np.random.Generator) -> float:
        """How well the columns tell these pairs' rows from strangers', up to about 12 bits."""
        if not columns or not len(self):
            return 0.0
        own = rng.choice(self.first, STRANGERS)
        strangers = Pairs(own, rng.integers(len(columns[0].codes), size=STRANGERS))
        alike = np.logical_and.reduce([strangers.agree(column) for column in columns])
        return float(-np.log2((alike.sum() + 1) / (STRANGERS + 1)))
