"""Add and retire rows until no test can tell them from the pool, and no further.

A decision tree parts the rows wherever the chosen ones and the pool differ beyond chance. Each part
is then brought to its share of the pool, by random rows of that part. With no difference there is
one part, so the additions are a plain sample of the model. No part ever gets more rows than a
fresh release would have there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier

from synth.dataset.tables import places
from synth.release.continuity.growth import CannotContinue
from synth.sampling.request import apportion

ROUNDS = 6
# The G statistic that a split must reach. Chance gives about 2 ln(splits tried).
MIN_EVIDENCE = 24
MIN_PART = 15
# A part within this share of its size is left alone: two fits of one source differ as much.
TOLERANCE = 0.1
MAX_COMPARED = 200_000


class Claims(NamedTuple):
    """Values that no two rows may share: a code for each, and the candidate that holds it."""

    codes: np.ndarray
    holders: np.ndarray
    is_required: bool


@dataclass
class Balancing:
    """Candidates are rows with no owner, carried or of the pool. Only the pool's can be added."""

    features: np.ndarray
    is_pool: np.ndarray
    claims: Sequence[Claims]
    rng: np.random.Generator

    def balanced(self, is_chosen: np.ndarray, count: int, least: int) -> np.ndarray:
        """`count` rows. No more are retired than leaves the `least` number of carried ones."""
        for _ in range(ROUNDS):
            parts = self._parts(is_chosen, count)
            wanted = np.bincount(parts[self.is_pool], minlength=parts.max() + 1)
            held = np.bincount(parts[is_chosen], minlength=len(wanted))
            spare = int((is_chosen & ~self.is_pool).sum()) - least
            sizes = _sizes(held, apportion(count, wanted), spare)
            if (sizes == held).all():
                break
            is_chosen = self._resized(is_chosen, parts, sizes, self.claims)
        return self.resized(is_chosen, count)

    def resized(self, is_chosen: np.ndarray, count: int) -> np.ndarray:
        """By random rows. As in sampling, a set that no rule asks for holds while values last."""
        whole = np.zeros(len(is_chosen), int)
        required = [one for one in self.claims if one.is_required]
        for claims in [self.claims] * ROUNDS + [required] * ROUNDS:
            if is_chosen.sum() != count:
                is_chosen = self._resized(is_chosen, whole, np.array([count]), claims)
        if is_chosen.sum() != count:
            raise CannotContinue("too few unused values are left to keep the new rows unique")
        return is_chosen

    def _resized(
        self, is_chosen: np.ndarray, parts: np.ndarray, sizes: np.ndarray, claims: Sequence[Claims]
    ) -> np.ndarray:
        order, found = self.rng.permutation(len(parts)), np.zeros(len(parts), bool)
        kept = order[is_chosen[order]]
        found[kept[places(parts[kept]) < sizes[parts[kept]]]] = True
        lacking = sizes - np.bincount(parts[found], minlength=len(sizes))
        offered = order[(self.is_pool & ~is_chosen & (lacking[parts] > 0))[order]]
        for one in claims:
            offered = _unclaimed(offered, found, one)
        found[offered[places(parts[offered]) < lacking[parts[offered]]]] = True
        return found

    def _parts(self, is_chosen: np.ndarray, count: int) -> np.ndarray:
        """A number for each candidate. Part 0 holds all whose size is about right."""
        chosen, pool = np.flatnonzero(is_chosen), np.flatnonzero(self.is_pool)
        if min(len(chosen), count) < 2 * MIN_PART:
            return np.zeros(len(is_chosen), int)
        features = np.column_stack([self.features, *self._odd_values(chosen, pool)])
        ours, theirs = (self.rng.permutation(own)[:MAX_COMPARED] for own in (chosen, pool))
        rows = np.concatenate([ours, theirs])
        tree = DecisionTreeClassifier(
            criterion="entropy",
            min_impurity_decrease=MIN_EVIDENCE / (2 * np.log(2) * len(rows)),
            min_samples_leaf=max(round(MIN_PART * len(theirs) / count), MIN_PART),
            random_state=0,
        ).fit(features[rows], np.arange(len(rows)) < len(ours))
        leaves = tree.apply(features)
        held, wanted = (
            np.bincount(leaves[own], minlength=leaves.max() + 1) for own in (chosen, pool)
        )
        due = wanted * count / len(pool)
        return np.where((np.abs(held - due) > TOLERANCE * due)[leaves], leaves, 0)

    def _odd_values(self, chosen: np.ndarray, pool: np.ndarray) -> list[np.ndarray]:
        """For a feature with single values that are too many or too few, as a new category is,
        which rows hold them. A tree cannot cut one out of the middle in one split."""
        found, share = [], len(chosen) / (len(chosen) + len(pool))
        for values in self.features.T:
            codes = (values + 1).astype(int)
            ours, theirs = (
                np.bincount(codes[own], minlength=codes.max() + 1) for own in (chosen, pool)
            )
            both = np.maximum(ours + theirs, 1)
            evidence = xlogy(ours, ours / both / share) + xlogy(theirs, theirs / both / (1 - share))
            signs = np.sign(ours - share * both) * (2 * evidence >= MIN_EVIDENCE)
            found += [signs[codes].astype(np.float32)] if signs.any() else []
        return found


def _sizes(held: np.ndarray, wanted: np.ndarray, spare: int) -> np.ndarray:
    """As near to `wanted` as retiring `spare` rows gets. The fullest parts lose rows first, and the
    emptiest gain first."""
    surplus, growth = np.maximum(held - wanted, 0), int(wanted.sum() - held.sum())
    retired = min(max(spare, -growth, 0), int(surplus.sum()))
    lost = _first(surplus, -held, wanted, retired)
    return np.asarray(held - lost + _first(wanted - held + surplus, held, wanted, retired + growth))


def _first(moves: np.ndarray, start: np.ndarray, wanted: np.ndarray, count: int) -> np.ndarray:
    """Of each part's `moves`, how many are among the `count` most pressing."""
    parts = np.repeat(np.arange(len(moves)), moves)
    fullness = (start[parts] + places(parts)) / (wanted[parts] + 0.5)
    return np.bincount(parts[np.argsort(fullness, kind="stable")[:count]], minlength=len(moves))


def _unclaimed(offered: np.ndarray, is_chosen: np.ndarray, claims: Claims) -> np.ndarray:
    """Those that repeat nothing of a chosen candidate, or of one that is offered before them."""
    never = len(is_chosen)
    turns = np.where(is_chosen, -1, never)
    turns[offered] = np.arange(len(offered))
    first = np.full(claims.codes.max(initial=0) + 1, never)
    np.minimum.at(first, claims.codes, turns[claims.holders])
    is_late = first[claims.codes] < turns[claims.holders]
    return offered[~np.isin(offered, claims.holders[is_late])]
