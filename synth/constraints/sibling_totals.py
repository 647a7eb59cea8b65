"""A column whose sum is that of a sibling table's, as an order's payments equal its lines."""

import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.constraints.base import Formula
from synth.constraints.joined_search import MIN_FAMILIES, JoinedSearch, rounding_slack
from synth.constraints.lookups import Lookup
from synth.constraints.products import Product
from synth.constraints.search import MIN_SENTINEL_SHARE
from synth.constraints.sums import Sum
from synth.constraints.totals import Total
from synth.constraints.usual_copies import MIN_EXCESS
from synth.context.joined import JoinedRows
from synth.context.keys import Join, To, children_key, factors_of, shown, split_key

MIN_SHARE_MET = 0.95
TRIAL_ROWS = 40


class SiblingTotal(Formula):
    """The `sources` are the count of the parent's rows of `sibling`, and then the terms of the
    total, which their `ratios` turn into the column's ticks. What the drawn values of a
    parent's rows lack of the total is shared among them in proportion to their sizes.
    The `usual` ones, such as a voucher's worth, stay as they are if the others can bear it.

    If `sibling` is the table itself, the total is a column of the parent. Where only a `share` of
    the parents have rows that add up, those do whose drawn values come nearest."""

    kind: Literal["sibling total"] = "sibling total"
    sibling: str
    ratios: list[Fraction]
    usual: list[float] = []
    share: float = 1.0

    def total(self, frame: Frame) -> Values:
        """UNUSED where the parent has no row of the sibling."""
        counts, *terms = (frame[key] for key in self.sources)
        sums = sum(one.numbers * float(r) for one, r in zip(terms, self.ratios, strict=True))
        return Values.of(np.asarray(sums)).marked(counts.numbers == 0, State.UNUSED)

    def even_share(self, frame: Frame) -> Values:
        total = self.total(frame)
        return Values(total.numbers / _summed(np.ones(len(total)), _sets(frame)), total.states)

    def compute(self, frame: Frame) -> Values:
        own, total = frame[self.column], self.total(frame)
        sets = _sets(frame)
        weights = np.abs(own.numbers).astype(float)
        weights = np.where(_summed(weights, sets) > 0, weights, own.present)
        lacking = total.numbers - _summed(own.numbers.astype(float), sets)
        if self.share < 1 and (is_judged := total.present & (np.diff(sets, prepend=-1) > 0)).any():
            misses = np.abs(lacking) / np.maximum(np.abs(total.numbers), 1e-9)
            total = total.marked(misses > np.quantile(misses[is_judged], self.share), State.UNUSED)
        free = weights * ~np.isin(own.numbers, self.usual)
        weights = np.where(_summed(free, sets) > np.maximum(-lacking, 0), free, weights)
        whole = _summed(weights, sets)
        shares = np.divide(weights, whole, out=np.zeros(len(own)), where=whole > 0)
        added = shares * lacking
        if own.numbers.dtype.kind != "f":  # The running sum is rounded, so that no tick is lost.
            before = np.cumsum(shares) - shares
            before -= before[np.searchsorted(sets, sets)]
            ends = np.rint(np.round([before, before + shares], 9) * np.rint(lacking))
            added = (ends[1] - ends[0]).astype(np.int64)
        return Values.of(own.numbers + added).marked(~(own.present & total.present), State.UNUSED)

    def holds(self, frame: Frame) -> np.ndarray:
        """Each of the sibling's terms may have been rounded."""
        own, total = frame[self.column], self.total(frame)
        slack = rounding_slack(own.numbers[own.present]) * frame[self.sources[0]].numbers
        misses = np.abs(_summed(own.numbers.astype(float), _sets(frame)) - total.numbers)
        return np.asarray(~(own.present & total.present) | (misses <= np.maximum(slack, 1e-9)))

    def words(self) -> str:
        terms = zip(self.ratios, self.sources[1:], strict=True)
        total = " ".join(f"{'plus' if r > 0 else 'minus'} {shown(key)}" for r, key in terms)
        verb = "adds" if self.share == 1 else "often adds"
        return f"{shown(self.column)} {verb} up to {total.removeprefix('plus ')}"


def _sets(frame: Frame) -> np.ndarray:
    """A rising number that the rows of one parent share."""
    assert isinstance(frame, JoinedRows)
    return np.cumsum(np.diff(frame.owners, prepend=frame.owners[:1]) != 0)


def _summed(numbers: np.ndarray, sets: np.ndarray) -> np.ndarray:
    return np.bincount(sets, numbers)[sets]


class _Term(NamedTuple):
    """A key of the parent, and what one of its ticks is worth."""

    key: str
    unit: Fraction


def find_sibling_totals(
    real: JoinedSearch, owner: JoinedSearch, sibling: JoinedSearch, fixed: Collection[str]
) -> list[SiblingTotal]:
    """The total is a sum over the sibling's rows, of a column or a product of two, and perhaps
    plus or minus another column's sum or a column of the parent that is not `fixed`."""
    counts = [owner[children_key(one.name)].numbers for one in (real, sibling)]
    shared = np.flatnonzero((counts[0] > 0) & (counts[1] > 0))
    trial = shared[:: len(shared) // (4 * TRIAL_ROWS) + 1]
    amounts = [c for c in sibling.numbers if c != real.graph.tables[sibling.name].order]
    sums, products = (
        [_sum_of(sibling, factors) for factors in combinations(amounts, size)] for size in (1, 2)
    )
    others = [_Term(c, owner.scales[c].unit) for c in owner.numbers if c not in fixed]
    firsts, seconds = sums + products, sums + others
    if len(shared) < MIN_FAMILIES or not firsts:
        return []
    first, second = (_amounts(owner, terms, trial) for terms in (firsts, seconds))
    second = np.vstack([np.zeros(len(trial)), second, -second])
    signed = [[], *([t] for t in seconds), *([t._replace(unit=-t.unit)] for t in seconds)]
    found = []
    for column in real.numbers:
        own = _amounts(owner, [_sum_of(real, [column])], trial)[0]
        rows = np.flatnonzero(own)[:TRIAL_ROWS]
        if column == real.graph.tables[real.name].order or len(rows) < MIN_FAMILIES:
            continue
        misses = np.abs(first[:, rows] + second[:, None, rows] - own[rows])
        slack = rounding_slack(real[column].numbers) * float(real.scales[column].unit)
        hits = (misses <= slack * counts[1][trial[rows]] + 1e-9 * np.abs(own[rows])).sum(2)
        added, base = np.unravel_index(hits.argmax(), hits.shape)
        if hits.max() > len(rows) / 2:
            found.append(_total(real, column, sibling, [firsts[base], *signed[added]]))
    return [total for total in found if _is_met(real, total)]


def parents_total(real: JoinedSearch, owner: JoinedSearch, total: Total) -> SiblingTotal | None:
    """The `total` the other way round, if it can be: the rows share what their parent has."""
    factors = factors_of(split_key(total.sources[0])[1])
    if len(factors) != 1 or not is_adjustable(real, factors[0]):
        return None
    return _total(real, factors[0], real, [_Term(total.column, owner.scales[total.column].unit)])


def find_usual_totals(
    real: JoinedSearch, owner: JoinedSearch, columns: Sequence[str]
) -> Iterator[SiblingTotal]:
    """A sum that is one of the parent's `columns` far more often than by chance, as payments are
    the amount due once an invoice is settled."""
    counts = owner[children_key(real.name)].numbers
    rows = np.flatnonzero(counts)
    if not columns or not owner.are_many(counts > 1, MIN_FAMILIES):
        return
    terms = [_Term(column, owner.scales[column].unit) for column in columns]
    theirs, order = _amounts(owner, terms, rows), real.graph.tables[real.name].order
    for column in (c for c in real.numbers if c != order and is_adjustable(real, c)):
        own = _amounts(owner, [_sum_of(real, [column])], rows)[0]
        is_met, by_chance = (
            np.isclose(theirs, one, 1e-9, 0) & (one != 0)
            for one in (own, np.roll(own, len(own) // 2))
        )
        excess = (is_met.astype(int) - by_chance)[:, counts[rows] > 1].mean(1)
        if excess[best := excess.argmax()] >= MIN_EXCESS and owner.are_many(
            rows[is_met[best] & (counts[rows] > 1)], MIN_FAMILIES
        ):
            share = round(float(is_met[best].mean()), 2)
            yield _total(real, column, real, [terms[best]]).model_copy(update={"share": share})


def is_adjustable(real: JoinedSearch, column: str) -> bool:
    """A payment is, and a line's amount that goes with its price and quantity is not. A tax that
    follows from the column alone is no hindrance, and nor is being such a tax."""
    own = [one for one in real.rewrites.values() if column in one.subjects]
    return not any(isinstance(one, Lookup) for one in own) and all(
        any(real.dependents([key]) >= set(one.subjects) for key in real.numbers)
        for one in own
        if isinstance(one, Product | Sum)
    )


def _sum_of(real: JoinedSearch, factors: Sequence[str]) -> _Term:
    unit = math.prod((real.scales[factor].unit for factor in factors), start=Fraction(1))
    return _Term(children_key(real.name, factors), unit)


def _amounts(owner: JoinedSearch, terms: Sequence[_Term], rows: np.ndarray) -> np.ndarray:
    return np.array([owner[term.key].numbers[rows] * float(term.unit) for term in terms])


def _total(
    real: JoinedSearch, column: str, sibling: JoinedSearch, terms: Sequence[_Term]
) -> SiblingTotal:
    parent = Join(To.ANCESTOR, real.graph.ancestors(real.name)[0])
    return SiblingTotal(
        column=column,
        sibling=sibling.name,
        sources=[parent.key(key) for key in (children_key(sibling.name), *(t.key for t in terms))],
        ratios=[term.unit / real.scales[column].unit for term in terms],
        usual=_usual(real, column),
    )


def _usual(real: JoinedSearch, column: str) -> list[float]:
    """Among the values that protection keeps."""
    own = real[column]
    values, counts = np.unique(own.numbers[own.present], return_counts=True)
    common = values[counts >= MIN_SENTINEL_SHARE * counts.sum()]
    return [float(one) for one in common[np.isin(common, real.supports[column].exact)]]


def _is_met(real: JoinedSearch, found: SiblingTotal) -> bool:
    """In nearly all rows, of which many have another total than the usual one."""
    total, is_met = found.total(real), found.holds(real)
    rows = total.present & real[found.column].present & (total.numbers != 0)
    if not rows.any() or is_met[rows].mean() < MIN_SHARE_MET:
        return False
    unusual = rows & (total.numbers != np.median(total.numbers[rows]))
    return real.are_many(unusual & is_met, MIN_FAMILIES) and is_met[unusual].mean() >= 0.5
