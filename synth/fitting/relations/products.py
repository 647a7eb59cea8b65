"""Find columns that are a product of others, as the sums that their logarithms make."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth.columns.values import Frame
from synth.fitting.relations.constants import fit_constant
from synth.fitting.relations.survey import MOST_EXCEPTIONS, Survey
from synth.transform.relations.products import INVERSE, PLAIN, RATES, SLACK, Factor, Product

MOST_COLUMNS = 100
MOST_FACTORS = 4
LEAST_LEVELS = 10
MOST_CONSTANT_ROWS = 20_000
# The search compares this many pairs of rows, and follows this many of its best guesses.
PAIRS = 48
BEAM = 4
LEAST_HITS = 0.7
# Two factors must bring the misfit below this share of none's, or a third is not sought.
MOST_MISFIT = 0.85


def find_products(survey: Survey) -> None:
    """Any one column of a product follows from the others. The one rebuilt is, by preference,
    a product of earlier columns, then of any, and only then a quotient."""
    names = [name for name in survey.varying if _is_amount(survey, name)][:MOST_COLUMNS]
    if len(names) < 2:
        return
    factors = [factor for name in names for factor in _factors(survey, name)]
    trial = survey.trial(*names)
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs(np.stack([factor.of(trial) for factor in factors])))
    logs[~np.isfinite(logs)] = np.nan
    free = [name for name in names if name not in survey.rewrites]
    searches = (_Search(survey, name, factors, logs) for name in free)
    hopeful = [one for one in searches if one.is_possible and any(one.guesses(names, True))]
    for only_earlier, divides in ((True, False), (False, False), (True, True), (False, True)):
        for search in (one for one in hopeful if one.target not in survey.rewrites):
            able = names[: names.index(search.target)] if only_earlier else names
            for guess in search.guesses(able, divides):
                formula = fit_constant(guess, _spread_rows(survey, guess))
                is_copy = formula and len(formula.sources) == 1 and formula.constant == 1
                is_fit = formula and not is_copy and _keeps_frequent(survey, formula)
                if formula and is_fit and (proved := survey.prove(formula)):
                    survey.adopt(proved)
                    break


def _keeps_frequent(survey: Survey, formula: Product) -> bool:
    """An unrounded result must give a frequent value to the last bit, or it would lose them all."""
    trial = survey.trial(formula.column, *formula.sources)
    own, computed = trial[formula.column], formula.compute(trial)
    is_frequent = own.present & np.isin(own.numbers, survey.histograms[formula.column].exact)
    is_missed = is_frequent & computed.present & (computed.numbers != own.numbers)
    return bool(formula.step or is_missed.mean() <= MOST_EXCEPTIONS)


def _spread_rows(survey: Survey, guess: Product) -> Frame:
    rows = slice(None, None, survey.rows // MOST_CONSTANT_ROWS + 1)
    return {name: survey.frame[name][rows] for name in (guess.column, *guess.sources)}


def _is_amount(survey: Survey, name: str) -> bool:
    scale = survey.scales.get(name)
    return bool(scale and scale.measures == "number" and survey.frame[name].numbers.dtype != object)


def _factors(survey: Survey, name: str) -> Iterator[Factor]:
    """The ways in which the column may enter a product. A rate runs to 1, or to 100."""
    scale = survey.scales[name]
    low, high = np.quantile(scale.amounts(survey.trial(name)[name].numbers), [0.005, 0.995])
    rates = [] if low < 0 or high > 100 else RATES[:2] if high <= 1 else RATES[2:]
    for shape in (PLAIN, INVERSE, *rates):
        yield Factor(source=name, scale=scale, shape=shape)


@dataclass
class _Search:
    """A beam search on the ratios between pairs of rows, in which any constant cancels.

    `logs` are (factors, trial rows), and NaN where a factor is 0 or has no value.
    """

    survey: Survey
    target: str
    factors: list[Factor]
    logs: np.ndarray

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self.survey.trial(self.target)[self.target].numbers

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
        return self._rows.size >= PAIRS and len(np.unique(self._numbers)) >= LEAST_LEVELS

    def guesses(self, names: list[str], divides: bool) -> Iterator[Product]:
        """Products that fit most pairs of rows, the shortest first."""
        able = {name for name in names if not self.survey.depends(name, self.target)}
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
        for count in range(1, MOST_FACTORS + 1):
            beam, left = _extended(beam, left, ratios)
            chosen = [[factors[at] for at in sorted(one)] for one in beam]
            if np.mean(np.abs(left[0]) <= leeway) >= LEAST_HITS and not _cancels(chosen[0]):
                yield self._product(chosen[0])
            if count > 1 and _misfit(left[0]) > MOST_MISFIT * _misfit(wanted):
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
            scale=self.survey.scales[self.target],
            step=self._step,
            has_blanks=True,
        )

    def _with_addend(self, guesses: list[list[Factor]], names: set[str]) -> Iterator[Product]:
        """A product plus or minus a column, such as postage or a voucher."""
        scale, rows = self.survey.scales[self.target], self._rows[0]
        amounts = np.abs(scale.amounts(self._numbers[rows]))
        leeway = float(self._step * scale.unit) + SLACK * amounts
        sizes = np.exp(self.logs[:, rows].clip(max=100))
        place = {(one.source, one.shape): at for at, one in enumerate(self.factors)}
        addends = [at for (name, shape), at in place.items() if shape == PLAIN and name in names]
        for guess in guesses:
            left = amounts - sizes[[place[one.source, one.shape] for one in guess]].prod(0)
            hits = np.mean(np.abs(np.nan_to_num(sizes[addends]) - np.abs(left)) <= leeway, axis=1)
            if hits.max() >= max(LEAST_HITS, np.mean(np.abs(left) <= leeway) + 0.05):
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
