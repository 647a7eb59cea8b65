"""A column that is a sum or a difference of others."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from synth.columns.values import Frame, Values
from synth.constraints.base import Formula
from synth.constraints.joined_search import JoinedSearch
from synth.constraints.products import Product
from synth.constraints.search import Search, entropy
from synth.context.keys import PLACE, shown
from synth.encoding.scale import times

MAX_CELLS = 4_000_000
MAX_NULL_PATTERNS = 12
# One exception hides a sum from the decomposition, so it is also tried on a few small subsets.
SMALL_SUBSETS = 4
NEGLIGIBLE = 1e-9
# Beyond this, the ratio of two columns could overflow.
MAX_SIZE = 1e100


class Sum(Formula):
    """constant + sum(factor * source), in ticks, and so exact unless the column is unrounded.

    `shown_factors` are the factors in the columns' own units. `slack` is the rounding that an
    unrounded column is allowed, as a share of the terms' size.
    """

    kind: Literal["sum"] = "sum"
    factors: list[int] | list[float]
    constant: int | float
    shown_factors: list[float]
    slack: float = 1e-12

    def compute(self, frame: Frame) -> Values:
        return self._from_sources(sum(self._terms(frame)) + self.constant, frame)  # type: ignore[arg-type]

    def agrees(self, computed: Values, actual: Values, frame: Frame) -> np.ndarray:
        if actual.numbers.dtype.kind != "f":
            return computed.equals(actual)
        size = sum(np.abs(term) for term in self._terms(frame))
        return actual.present & (np.abs(computed.numbers - actual.numbers) <= self.slack * size)

    def words(self) -> str:
        if self.sources == [PLACE]:
            return f"{shown(self.column)} counts each parent's rows from {self.constant}"
        terms = sorted(zip(self.shown_factors, self.sources, strict=True), key=lambda t: t[0] < 0)
        if terms[0][0] < 0 and self.constant:  # Parts of a whole read best on one side.
            parts = [(1.0, self.column), *((-factor, name) for factor, name in terms)]
            return f"{_added_up(parts)} is the same in every row"
        return f"{shown(self.column)} = {_added_up(terms)}" + " + a constant" * bool(self.constant)

    def _terms(self, frame: Frame) -> list[np.ndarray]:
        pairs = zip(self.sources, self.factors, strict=True)
        return [times(frame[source].numbers, factor) for source, factor in pairs]


def _added_up(terms: list[tuple[float, str]]) -> str:
    words = [
        f"{'-' if factor < 0 else '+'} {f'{abs(factor):g} * ' * (abs(factor) != 1)}{shown(name)}"
        for factor, name in terms
    ]
    if len(words) > 6:
        words[5:] = [f"+ {len(words) - 5} more terms"]
    return " ".join(words).removeprefix("+ ")


def find_sums(search: Search) -> None:
    """The busiest column of each sum is the one rebuilt, which leaves the least to be learned."""
    names = sorted(
        search.scales, key=lambda name: (name not in search.rewrites, _busy(search, name))
    )
    tried: set[frozenset[str]] = set()
    for rows in _complete_rows(search, names):
        complete = [name for name in names if search.frame[name].present[rows].all()]
        size = 2 * len(complete) + 20
        small = [rows[at * size : (at + 1) * size] for at in range(SMALL_SUBSETS)]
        exact = list(_dependencies(search, complete, rows))
        for weights in exact:
            _adopt_sum(search, weights, rows)
        # What is a sum of the others adds nothing, and would be found again in many forms.
        complete = [name for name in complete if name not in {[*one][-1] for one in exact}]
        for subset in small:
            for weights in _dependencies(search, complete, subset):
                if frozenset(weights) not in tried:
                    tried.add(frozenset(weights))
                    _adopt_sum(search, weights, subset)


def find_counters(real: JoinedSearch) -> list[Sum]:
    """Line numbers: a row's place among its parent's, counted from 0 or 1."""
    counters = (
        Sum(column=column, sources=[PLACE], factors=[1], shown_factors=[1], constant=start)
        for column in real.numbers
        for start in (0, 1)
        if real.is_free(column) and real[column].present.all()
    )
    return [one for one in counters if one.holds(real).all() and real.are_many(real.places > 0)]


def _adopt_sum(search: Search, weights: dict[str, float], rows: np.ndarray) -> None:
    for target in reversed(weights):
        formula = None if target in search.rewrites else _fit_sum(search, target, weights, rows)
        if formula and (proved := search.prove(formula)) and search.adopt(proved):
            return
    # Products that are each rounded need not add up, so the sum is then checked on each row.
    for target in (name for name in weights if isinstance(search.rewrites.get(name), Product)):
        if (formula := _fit_sum(search, target, weights, rows)) and (
            proved := search.prove(formula)
        ):
            search.constraints.append(proved)
            return


def _busy(search: Search, name: str) -> tuple[float, float]:
    values = search.trial(name)[name]
    numbers = values.numbers[values.present]
    size = np.abs(numbers.astype(float) / max(len(numbers), 1)).sum()
    return round(entropy(numbers), 1), float(size * search.scales[name].unit)


def _complete_rows(search: Search, names: list[str]) -> Iterator[np.ndarray]:
    """Samples of all rows, and of the rows where a column with gaps has a value."""
    masks = {search.frame[name].present.tobytes(): search.frame[name].present for name in names}
    for mask in sorted(masks.values(), key=np.count_nonzero, reverse=True)[:MAX_NULL_PATTERNS]:
        most = max(MAX_CELLS // len(names) // (1 if mask.all() else 10), 4 * len(names))
        yield search.rng.permutation(np.flatnonzero(mask))[:most]


def _dependencies(search: Search, names: list[str], rows: np.ndarray) -> Iterator[dict[str, float]]:
    """Weights under which some columns add up to a constant, found by a QR decomposition."""
    if len(names) < 2 or len(rows) < 2 * len(names) + 20:
        return
    numbers = [search.frame[name].numbers[rows] for name in names]
    matrix = np.stack([(column - column[0]).astype(float) for column in numbers], 1)
    sizes = np.abs(matrix).max(0)
    is_wild = ~((sizes > 1 / MAX_SIZE) & (sizes < MAX_SIZE))
    matrix[:, is_wild] = sizes[is_wild] = 0
    triangle = np.asarray(np.linalg.qr(matrix / np.where(sizes > 0, sizes, 1), mode="r"))
    basis: list[int] = []
    for at in np.flatnonzero(sizes).tolist():
        if abs(triangle[at, at]) > NEGLIGIBLE or not basis:
            basis.append(at)
            continue
        solved = np.linalg.lstsq(triangle[:, basis], triangle[:, at])[0]
        terms = [(j, w) for j, w in zip(basis, solved, strict=True) if abs(w) > NEGLIGIBLE]
        yield {names[j]: w / sizes[j] for j, w in [*terms, (at, -1.0)]}


def _fit_sum(
    search: Search, target: str, weights: dict[str, float], rows: np.ndarray
) -> Formula | None:
    sources = [name for name in weights if name != target]
    if target not in search.varying or not sources:
        return None
    factors = [float(f"{-weights[name] / weights[target]:.6g}") for name in sources]
    first = {name: search.frame[name].numbers[rows[:1]].tolist()[0] for name in weights}
    if not isinstance(first[target], float):
        is_whole = all(f.is_integer() for f in factors)
        if not is_whole or any(isinstance(number, float) for number in first.values()):
            return None
        factors = [int(factor) for factor in factors]
    constant = first[target] - sum(f * first[n] for f, n in zip(factors, sources, strict=True))
    unit = search.scales[target].unit
    return Sum(
        column=target,
        sources=sources,
        factors=factors,
        constant=round(constant, 8),
        shown_factors=[
            round(float(factor * unit / search.scales[name].unit), 9)
            for factor, name in zip(factors, sources, strict=True)
        ],
    )
