"""A column that is a product of others, such as a total of quantity, price and discount."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.constraints.base import Formula
from synth.constraints.search import MAX_EXCEPTIONS, Search
from synth.context.keys import shown
from synth.encoding.scale import Scale
from synth.storage.stored import Stored

# How a column enters a product, by the words for it. In a rate, a blank counts as 0.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "* {}": lambda x: x,
    "/ {}": lambda x: 1 / x,
    "* (1 - {})": lambda x: 1 - x,
    "* (1 + {})": lambda x: 1 + x,
    "* (1 - {} / 100)": lambda x: 1 - x / 100,
    "* (1 + {} / 100)": lambda x: 1 + x / 100,
}
PLAIN, INVERSE, *RATES = SHAPES
# How far a float may miss the exact result, in steps.
_NOISE = 1e-6
# "float" rounds the float as it stands, so that its error decides each tie, as in most programs.
ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "float": np.rint,
    "half up": lambda x: np.trunc(x + np.sign(x) * (0.5 + _NOISE)),
    "half even": lambda x: np.rint(x.round(6)),
    "down": lambda x: np.trunc(x + np.sign(x) * _NOISE),
    "up": lambda x: np.sign(x) * np.ceil(np.abs(x) - _NOISE),
}
# What an unrounded result may be off by, as a share of its size: a few float32 digits.
SLACK = 1e-6
MAX_COLUMNS = 100
MAX_FACTORS = 4
MIN_LEVELS = 10
MAX_CONSTANT_ROWS = 20_000
# The search compares this many pairs of rows, and follows this many of its best guesses.
PAIRS = 48
BEAM = 4
MIN_HITS = 0.7
# Two factors must bring the misfit below this share of none's, or a third is not sought.
MAX_MISFIT = 0.85
MAX_DIGITS = 17
# Where the exact result may lie about a rounded one, in steps away from zero.
_EXACT_RESULTS = ((-0.5, 0.5), (0, 1), (-1, 0))
_FLOAT_NOISE = 1e-7


class Factor(Stored):
    source: str
    scale: Scale
    shape: str = PLAIN

    def of(self, frame: Frame) -> np.ndarray:
        """NaN in the rows where it has no value."""
        values = frame[self.source]
        with np.errstate(all="ignore"):
            shaped = SHAPES[self.shape](self.scale.amounts(values.numbers))
        return np.where(
            (values.present | (self.shape in RATES)) & np.isfinite(shaped), shaped, np.nan
        )


class Product(Formula):
    """product(factors) * constant + sign * addend, rounded to `step` ticks (0: not rounded)."""

    kind: Literal["product"] = "product"
    factors: list[Factor]
    constant: float = 1.0
    addend: Factor | None = None
    sign: int = 1
    scale: Scale
    step: int
    rounding: str = "float"

    def amounts(self, frame: Frame) -> np.ndarray:
        """The result before rounding, in the column's own units."""
        with np.errstate(all="ignore"):
            result = np.prod([factor.of(frame) for factor in self.factors], axis=0) * self.constant
        return result + self.sign * np.nan_to_num(self.addend.of(frame)) if self.addend else result

    def compute(self, frame: Frame) -> Values:
        steps = self._steps(frame)
        is_open = ~(np.abs(steps) < (2**53 / self.step if self.step else np.inf))
        numbers = np.where(is_open, 0.0, steps)
        if self.step:
            numbers = ROUNDINGS[self.rounding](numbers).astype(np.int64) * self.step
        return Values.of(numbers).marked(is_open, State.UNUSED)

    def agrees(self, computed: Values, actual: Values, frame: Frame) -> np.ndarray:
        """A tie may have been rounded either way."""
        if self.rounding in ("down", "up"):
            return computed.equals(actual)
        steps = self._steps(frame)
        leeway = 0.5 + _NOISE if self.step else SLACK * np.abs(steps)
        return actual.present & (np.abs(steps - actual.numbers / (self.step or 1)) <= leeway)

    def words(self) -> str:
        terms = [factor.shape.format(shown(factor.source)) for factor in self.factors]
        terms += ["* a constant"] * (self.constant != 1)
        if self.addend:
            terms.append(f"{'+' if self.sign > 0 else '-'} {shown(self.addend.source)}")
        return f"{shown(self.column)} = " + " ".join(["1", *terms]).removeprefix("1 * ")

    def _steps(self, frame: Frame) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.amounts(frame) * float(1 / self.scale.unit / (self.step or 1))


def find_products(search: Search) -> None:
    """Any one column of a product follows from the others. The one rebuilt is, by preference,
    a product of earlier columns, then of any, and only then a quotient."""
    names = [name for name in search.varying if _is_amount(search, name)][:MAX_COLUMNS]
    if len(names) < 2:
        return
    factors = [factor for name in names for factor in _factors(search, name)]
    trial = search.trial(*names)
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs(np.stack([factor.of(trial) for factor in factors])))
    logs[~np.isfinite(logs)] = np.nan
    free = [name for name in names if name not in search.rewrites]
    beams = (_Beam(search, name, factors, logs) for name in free)
    hopeful = [one for one in beams if one.is_possible and any(one.guesses(names, True))]
    for only_earlier, divides in ((True, False), (False, False), (True, True), (False, True)):
        for beam in (one for one in hopeful if one.target not in search.rewrites):
            able = names[: names.index(beam.target)] if only_earlier else names
            for guess in beam.guesses(able, divides):
                formula = _fit_constant(guess, _spread_rows(search, guess))
                is_copy = formula and len(formula.sources) == 1 and formula.constant == 1
                is_fit = formula and not is_copy and _keeps_frequent(search, formula)
                if formula and is_fit and (proved := search.prove(formula)):
                    search.adopt(proved)
                    break


def _keeps_frequent(search: Search, formula: Product) -> bool:
    """An unrounded result must give a frequent value to the last bit, or it would lose them all."""
    trial = search.trial(formula.column, *formula.sources)
    own, computed = trial[formula.column], formula.compute(trial)
    is_frequent = own.present & np.isin(own.numbers, search.histograms[formula.column].exact)
    is_missed = is_frequent & computed.present & (computed.numbers != own.numbers)
    return bool(formula.step or is_missed.mean() <= MAX_EXCEPTIONS)


def _spread_rows(search: Search, guess: Product) -> Frame:
    rows = slice(None, None, search.rows // MAX_CONSTANT_ROWS + 1)
    return {name: search.frame[name][rows] for name in (guess.column, *guess.sources)}


def _is_amount(search: Search, name: str) -> bool:
    scale = search.scales.get(name)
    return bool(scale and scale.measures == "number" and search.frame[name].numbers.dtype != object)


def _factors(search: Search, name: str) -> Iterator[Factor]:
    """The ways in which the column may enter a product. A rate runs to 1, or to 100."""
    scale = search.scales[name]
    low, high = np.quantile(scale.amounts(search.trial(name)[name].numbers), [0.005, 0.995])
    rates = [] if low < 0 or high > 100 else RATES[:2] if high <= 1 else RATES[2:]
    for shape in (PLAIN, INVERSE, *rates):
        yield Factor(source=name, scale=scale, shape=shape)


@dataclass
class _Beam:
    """A beam search on the ratios between pairs of rows, in which any constant cancels.

    `logs` are (factors, trial rows), and NaN where a factor is 0 or has no value.
    """

    search: Search
    target: str
    factors: list[Factor]
    logs: np.ndarray

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self.search.trial(self.target)[self.target].numbers

    @cached_property
    def _rows(self) -> np.ndarray:
        """(2, pairs) of trial rows."""
        rows = np.flatnonzero(self._numbers)[: 2 * PAIRS]
        return rows[: len(rows) // 2 * 2].reshape(2, -1)

    @cached_property
    def _step(self) -> int:
        """The power of ten, in ticks, to which the column is rounded."""
        if self._numbers.dtype.kind == "f":
            return 0
        step = 1
        while np.mean(self._numbers[self._rows] % (10 * step) == 0) > 0.9 and step < 10**15:
            step *= 10
        return step

    @property
    def is_possible(self) -> bool:
        return self._rows.size >= PAIRS and len(np.unique(self._numbers)) >= MIN_LEVELS

    def guesses(self, names: list[str], divides: bool) -> Iterator[Product]:
        """Products that fit most pairs of rows, the shortest first."""
        able = {name for name in names if not self.search.depends(name, self.target)}
        is_used = [one.source in able and (divides or one.shape != INVERSE) for one in self.factors]
        factors = [one for one, used in zip(self.factors, is_used, strict=True) if used]
        first, second = (self.logs[:, rows][is_used] for rows in self._rows)
        sizes = np.abs(self._numbers[self._rows].astype(float))
        wanted = (np.log(sizes[0]) - np.log(sizes[1])).astype(np.float32)
        leeway = (self._step / sizes).sum(0) + 10 * SLACK
        if not factors or np.mean(np.abs(wanted) <= leeway) > 0.5:
            return
        ratios, left = (first - second).astype(np.float32), wanted[None]
        beam: list[list[int]] = [[]]
        for count in range(1, MAX_FACTORS + 1):
            beam, left = _extended(beam, left, ratios)
            chosen = [[factors[at] for at in sorted(one)] for one in beam]
            if np.mean(np.abs(left[0]) <= leeway) >= MIN_HITS and not _cancels(chosen[0]):
                yield self._product(chosen[0])
            if count > 1 and _misfit(left[0]) > MAX_MISFIT * _misfit(wanted):
                return
            if count > 1:
                yield from self._with_addend(chosen, able)

    def _product(
        self, factors: list[Factor], addend: Factor | None = None, sign: int = 1
    ) -> Product:
        factors = sorted(factors, key=lambda one: one.shape != PLAIN)
        sources = dict.fromkeys(one.source for one in [*factors, addend] if one)
        return Product(
            column=self.target,
            sources=list(sources),
            factors=factors,
            addend=addend,
            sign=sign,
            scale=self.search.scales[self.target],
            step=self._step,
            has_blanks=True,
        )

    def _with_addend(self, guesses: list[list[Factor]], names: set[str]) -> Iterator[Product]:
        """A product plus or minus a column, such as postage or a voucher."""
        scale, rows = self.search.scales[self.target], self._rows[0]
        amounts = np.abs(scale.amounts(self._numbers[rows]))
        leeway = float(self._step * scale.unit) + SLACK * amounts
        sizes = np.exp(self.logs[:, rows].clip(max=100))
        place = {(one.source, one.shape): at for at, one in enumerate(self.factors)}
        addends = [at for (name, shape), at in place.items() if shape == PLAIN and name in names]
        for guess in guesses:
            left = amounts - sizes[[place[one.source, one.shape] for one in guess]].prod(0)
            hits = np.mean(np.abs(np.nan_to_num(sizes[addends]) - np.abs(left)) <= leeway, axis=1)
            if hits.max() >= max(MIN_HITS, np.mean(np.abs(left) <= leeway) + 0.05):
                addend = self.factors[addends[hits.argmax()]]
                yield self._product(guess, addend, 1 if np.nansum(left) > 0 else -1)


def _extended(
    beam: list[list[int]], left: np.ndarray, ratios: np.ndarray
) -> tuple[list[list[int]], np.ndarray]:
    """The best guesses with one more factor, and what each leaves unexplained."""
    wider = left[:, None] - ratios
    best: dict[tuple[int, ...], np.ndarray] = {}
    for at in np.argsort(_misfit(wider), axis=None, kind="stable")[: 2 * BEAM].tolist():
        guess, factor = divmod(at, len(ratios))
        best.setdefault(tuple(sorted([*beam[guess], factor])), wider[guess, factor])
    return list(map(list, best))[:BEAM], np.stack(list(best.values())[:BEAM])


def _cancels(factors: list[Factor]) -> bool:
    over, under = ({one.source for one in factors if one.shape == s} for s in (PLAIN, INVERSE))
    return bool(over & under)


def _misfit(left: np.ndarray) -> np.ndarray:
    """The root rewards pairs that fit exactly, and the cap forgives exceptions and gaps."""
    return np.sqrt(np.fmin(np.abs(left), 3)).mean(-1)


def _fit_constant(guess: Product, frame: Frame) -> Product | None:
    """The product with the simplest constant and the rounding that give most rows exactly."""
    ways = [
        guess.model_copy(update={"constant": constant, "rounding": rounding})
        for constant in dict.fromkeys([1.0] if guess.addend else _constants(guess, frame))
        for rounding in (ROUNDINGS if guess.step else [guess.rounding])
    ]
    return min(ways, key=lambda one: _misses(one, frame), default=None)


def _misses(product: Product, frame: Frame) -> tuple[int, int]:
    """The rows that it gets wrong, and the same with the ties that it rounds the other way."""
    values, computed = frame[product.column], product.compute(frame)
    is_told = values.present & (computed.states != State.UNUSED)
    wrong = is_told & ~product.agrees(computed, values, frame)
    return int(wrong.sum()), int((is_told & ~computed.equals(values)).sum())


def _constants(guess: Product, frame: Frame) -> Iterator[float]:
    """Each row allows an interval of constants. For each way to round, where most overlap."""
    results, bare = guess.scale.amounts(frame[guess.column].numbers), guess.amounts(frame)
    rows = np.isfinite(bare) & (bare != 0) & (results != 0)
    if not rows.any():
        return
    results, bare, step = results[rows], bare[rows], guess.step * float(guess.scale.unit)
    sign = 1 if np.mean((results > 0) == (bare > 0)) >= 0.5 else -1
    noise = 1e-6 * step if step else _FLOAT_NOISE * np.abs(results)
    for below, above in _EXACT_RESULTS:
        lows = np.sort((np.abs(results) + below * step - noise) / np.abs(bare))
        highs = np.sort((np.abs(results) + above * step + noise) / np.abs(bare))
        ended = np.searchsorted(highs, lows)
        best = np.argmax(np.arange(len(lows)) - ended)
        if 0 < lows[best] < np.inf:
            yield sign * _simplest(float(lows[best]), float(highs[ended[best]]))


def _simplest(low: float, high: float) -> float:
    """The number between them that has, or whose inverse has, the fewest digits."""
    middle = low / 2 + high / 2
    for digits in range(1, MAX_DIGITS):
        for number in (float(f"{middle:.{digits}g}"), 1 / float(f"{1 / middle:.{digits}g}")):
            if low <= number <= high:
                return number
    return middle
