"""Which columns have values that each stand for one person or household, by the real rows alone.

Fitting asks the same question with other code, so that one wrong guess cannot blind both.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import stats

from synth.columns.people import joint_codes
from synth.columns.public_lists import are_periods, are_places
from synth.parsing import arrow

MIN_VALUES, MIN_IDS = 50, 5
MAX_PAIRS, MAX_PAIRS_A_VALUE = 2000, 20
# Rows with one value must agree in a trait this share of the way from chance to always, and
# more often than luck gives at these odds.
FIXED, ODDS = 0.9, 1e-8
# The traits of a short number must tell this many apart. A survey weight fixes only sex and race.
MIN_TOLD_APART = 64
# Unlike a weight's, nearly all of this many values recur if they are ids.
MIN_RECURRING = 150


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of train and the holdout together. `codes` rise with the values, and are -1 for
    an empty cell. `numbers` has each code's value, unless the column is text."""

    name: str
    column: pa.Array
    codes: np.ndarray
    numbers: np.ndarray | None

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1)[1:]

    @cached_property
    def values(self) -> pa.Array:
        rows = np.zeros(len(self.counts) + 1, np.int64)
        rows[self.codes] = np.arange(len(self.codes))
        return self.column.take(rows[:-1])

    @cached_property
    def coincidence(self) -> float:
        """The chance that two rows agree."""
        return float(np.square(np.bincount(self.codes + 1) / len(self.codes)).sum())

    @cached_property
    def is_varied(self) -> bool:
        """Many values, over which the rows spread once the commonest is left out."""
        rest = np.sort(self.counts)[:-1].astype(float)
        is_spread = rest.sum() ** 2 >= MIN_VALUES / 2 * np.square(rest).sum()
        is_long_list = self.numbers is None and len(rest) >= 2 * MIN_VALUES
        return len(self.counts) >= MIN_VALUES and bool(is_spread or is_long_list)

    @cached_property
    def step(self) -> float:
        """The narrowest usual gap between its numbers."""
        assert self.numbers is not None
        gaps = np.diff(self.numbers)
        return float(
            np.gcd.reduce(gaps.astype(np.int64)) if self.is_whole else np.quantile(gaps, 0.1)
        )

    @cached_property
    def is_whole(self) -> bool:
        if (numbers := self.numbers) is None or arrow.is_time(self.column.type):
            return False
        return bool((numbers % 1 == 0).all() and np.abs(numbers).max() < 2**62)

    @cached_property
    def is_dense(self) -> bool:
        """Whether it takes most of the numbers or days between its ends."""
        return self.numbers is not None and np.median(np.diff(self.numbers)) < 2 * self.step

    @cached_property
    def is_id(self) -> bool:
        """Whether its values are codes or numbers too long to be met by chance."""
        if len(self.counts) < MIN_IDS:
            return False
        if (numbers := self.numbers) is not None:
            is_long = self.is_whole and self.is_varied and np.median(numbers) >= 10**6
            return bool(
                is_long and np.mean(np.isin(numbers % 10, (0, 9))) < 0.5 and not self.is_dense
            )
        if not arrow.is_text(self.column.type):
            return True
        words = self.values[:500].filter(
            pc.match_substring_regex(self.values[:500], r"^\S*[\d@]\S*$")
        )
        places = itertools.zip_longest(*words.to_pylist())
        is_random = sum(len(set(place) - {None}) > 3 and None not in place for place in places) >= 6
        return is_random and len(words) > 0.8 * len(self.values[:500])

    @cached_property
    def is_listed(self) -> bool:
        """Whether it names places, or runs through the calendar."""
        if arrow.is_time(self.column.type):
            return self.is_dense
        return are_periods(self.values) or are_places(self.values, self.counts)


@dataclass(frozen=True)
class Holder:
    """A column whose values stand for somebody, and the `traits` that each value fixes."""

    key: Cells
    traits: list[Cells]

    @property
    def is_certain(self) -> bool:
        """Whether strangers could hardly have one of its values, or the traits that go with it."""
        return self.key.is_id or _tell_many_apart(self.traits)


class HolderSearch:
    def __init__(
        self, columns: Sequence[Cells], public: set[str], rng: np.random.Generator
    ) -> None:
        self._columns = [one for one in columns if one.coincidence < 1]
        self._public, self._rng = public, rng
        self._found: dict[str, list[Cells]] = {}

    def holders(self) -> Iterator[Holder]:
        for key in self._columns:
            is_able = key.name not in self._public and (key.is_varied or key.is_id)
            if is_able and key.counts.max() > 1:
                traits = self.traits(key)
                if self._tells_apart(key, traits) and not self._is_listed(key):
                    yield Holder(key, traits)

    def traits(self, key: Cells) -> list[Cells]:
        if key.name not in self._found:
            pairs = self._pairs(key.codes)
            others = (one for one in self._columns if one is not key)
            self._found[key.name] = [one for one in others if _agree(one, *pairs)]
        return self._found[key.name]

    def _tells_apart(self, key: Cells, traits: list[Cells]) -> bool:
        if key.is_id and (traits or np.mean(key.counts > 1) > 0.5):
            return True
        if key.numbers is None or not traits:
            return bool(traits)
        traits = [one for one in traits if not _follows(one, key)]
        if not traits or _is_formula(key, traits):
            return False
        is_recurring = len(key.counts) >= MIN_RECURRING and np.mean(key.counts > 1) > FIXED
        is_numbered = key.is_whole and (key.is_dense or is_recurring)
        return bool(is_numbered) or _tell_many_apart(traits)

    def _is_listed(self, key: Cells) -> bool:
        """Whether it is, or only spells out, a public column, a place or a day."""
        owners = (one for one in self._columns if len(one.counts) >= 0.95 * len(key.counts))
        return any(
            one.name in self._public or (not key.is_id and one.is_listed)
            for one in owners
            if one is key or (one.counts.max() > 1 and key in self.traits(one))
        )

    def _pairs(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of rows with the same value, of which no one value gives many."""
        rows = self._rng.permutation(np.flatnonzero(codes >= 0))
        rows = rows[np.argsort(codes[rows], kind="stable")]
        turns = np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows])
        seconds = np.flatnonzero((turns > 0) & (turns <= MAX_PAIRS_A_VALUE))
        seconds = seconds[np.lexsort([self._rng.random(len(seconds)), turns[seconds]])][:MAX_PAIRS]
        return rows[seconds - 1], rows[seconds]


def _agree(trait: Cells, first: np.ndarray, second: np.ndarray) -> bool:
    one, other = trait.codes[first], trait.codes[second]
    same = int(np.count_nonzero(one == other))
    # Rows that repeat may all be of one kind, and so agree with each other's too.
    chance = max(trait.coincidence, float(np.mean(one == other[::-1])) if len(one) > 50 else 0)
    if chance > FIXED or same < len(one) * (chance + FIXED * (1 - chance)):
        return False
    return bool(stats.binom.sf(same - 1, len(one), chance) < ODDS)


def _follows(trait: Cells, key: Cells) -> bool:
    """Whether neighbouring numbers have much the same trait, as gross prices follow net ones."""
    of_key = np.zeros(len(key.counts) + 1, np.int64)
    of_key[key.codes] = trait.codes
    steps = np.abs(np.diff(of_key[:-1]))
    is_weekly = (
        len(key.counts) <= 366
        and np.mean(of_key[7:-1] == of_key[:-8]) > (1 + trait.coincidence) / 2
    )
    near = 0 if trait.numbers is None else len(trait.counts) // 20
    return bool(is_weekly or np.mean(steps <= near) > (1 + trait.coincidence) / 2)


def _is_formula(key: Cells, traits: list[Cells]) -> bool:
    """Whether it is worked out from columns that meet by chance, as count times price is."""
    joint = joint_codes([one.codes for one in traits])
    by_chance = np.prod([one.coincidence for one in traits])
    is_decided = joint.max() + 1 >= 0.95 * len(key.counts)
    return bool(len(traits) > 1 and is_decided and _coincidence(joint) < 2 * by_chance)


def _tell_many_apart(traits: list[Cells]) -> bool:
    codes = [one.codes for one in traits]
    return bool(codes) and _coincidence(joint_codes(codes)) < 1 / MIN_TOLD_APART


def _coincidence(codes: np.ndarray) -> float:
    counts = np.bincount(codes + 1).astype(float)
    return float(counts @ (counts - 1) / (len(codes) * (len(codes) - 1)))
