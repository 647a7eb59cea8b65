"""Find sums and differences, as the linear dependencies among a table's numbers."""

import itertools
from collections.abc import Iterator

import numpy as np

from synth.fitting.relations.survey import MOST_TRIAL_EXCEPTIONS, Survey, entropy
from synth.transform.relations.base import Formula
from synth.transform.relations.products import Product
from synth.transform.relations.sums import MINUTES_A_DAY, ClockSum, Sum, clock_minutes

MOST_CELLS = 4_000_000
MOST_NULL_PATTERNS = 12
MOST_CLOCKS = 12
# One exception hides a sum from the decomposition, so it is also tried on a few small subsets.
SMALL_SUBSETS = 4
NEGLIGIBLE = 1e-9
# Beyond this, the ratio of two columns could overflow.
MOST_SIZE = 1e100


def find_sums(survey: Survey) -> None:
    """The busiest column of each sum is the one rebuilt, which leaves the least to be learned."""
    names = sorted(
        survey.scales, key=lambda name: (name not in survey.rewrites, _busy(survey, name))
    )
    tried: set[frozenset[str]] = set()
    for rows in _complete_rows(survey, names):
        complete = [name for name in names if survey.frame[name].present[rows].all()]
        size = 2 * len(complete) + 20
        small = [rows[at * size : (at + 1) * size] for at in range(SMALL_SUBSETS)]
        exact = list(_dependencies(survey, complete, rows))
        for weights in exact:
            _adopt_sum(survey, weights, rows)
        # What is a sum of the others adds nothing, and would be found again in many forms.
        complete = [name for name in complete if name not in {[*one][-1] for one in exact}]
        for subset in small:
            for weights in _dependencies(survey, complete, subset):
                if frozenset(weights) not in tried:
                    tried.add(frozenset(weights))
                    _adopt_sum(survey, weights, subset)


def _adopt_sum(survey: Survey, weights: dict[str, float], rows: np.ndarray) -> None:
    for target in reversed(weights):
        formula = None if target in survey.rewrites else _fit_sum(survey, target, weights, rows)
        if formula and (proved := survey.prove(formula)) and survey.adopt(proved):
            return
    # Products that are each rounded need not add up, so the sum is then checked on each row.
    for target in (name for name in weights if isinstance(survey.rewrites.get(name), Product)):
        if (formula := _fit_sum(survey, target, weights, rows)) and (
            proved := survey.prove(formula)
        ):
            survey.constraints.append(proved)
            return


def find_clock_sums(survey: Survey) -> None:
    whole = [n for n in survey.varying if n in survey.scales and _is_whole_number(survey, n)]
    clocks = [name for name in whole if _is_clock(survey, name)][:MOST_CLOCKS]
    trial = survey.trial(*whole)
    for target, start in itertools.permutations(clocks, 2):
        both = trial[target].present & trial[start].present
        elapsed = clock_minutes(trial[target].numbers) - clock_minutes(trial[start].numbers)
        for minutes in (name for name in whole if name not in (target, start)):
            rows = both & trial[minutes].present
            broken = np.count_nonzero((elapsed - trial[minutes].numbers)[rows] % MINUTES_A_DAY)
            if broken <= MOST_TRIAL_EXCEPTIONS * np.count_nonzero(rows):
                midnight = 2400 if (survey.frame[target].numbers == 2400).any() else 0
                formula = ClockSum(column=target, sources=[start, minutes], midnight=midnight)
                if proved := survey.prove(formula):
                    survey.adopt(proved)


def _is_whole_number(survey: Survey, name: str) -> bool:
    scale = survey.scales[name]
    is_ticks = survey.frame[name].numbers.dtype.kind == "i"
    return is_ticks and scale.measures == "number" and scale.unit == 1


def _is_clock(survey: Survey, name: str) -> bool:
    numbers = survey.frame[name].numbers
    return bool(numbers.min() >= 0 and 100 <= numbers.max() <= 2400 and (numbers % 100 < 60).all())


def _busy(survey: Survey, name: str) -> tuple[float, float]:
    values = survey.trial(name)[name]
    numbers = values.numbers[values.present]
    size = np.abs(numbers.astype(float) / max(len(numbers), 1)).sum()
    return round(entropy(numbers), 1), float(size * survey.scales[name].unit)


def _complete_rows(survey: Survey, names: list[str]) -> Iterator[np.ndarray]:
    """Samples of all rows, and of the rows where a column with gaps has a value."""
    masks = {survey.frame[name].present.tobytes(): survey.frame[name].present for name in names}
    for mask in sorted(masks.values(), key=np.count_nonzero, reverse=True)[:MOST_NULL_PATTERNS]:
        most = max(MOST_CELLS // len(names) // (1 if mask.all() else 10), 4 * len(names))
        yield survey.rng.permutation(np.flatnonzero(mask))[:most]


def _dependencies(survey: Survey, names: list[str], rows: np.ndarray) -> Iterator[dict[str, float]]:
    """Weights under which some columns add up to a constant, found by a QR decomposition."""
    if len(names) < 2 or len(rows) < 2 * len(names) + 20:
        return
    numbers = [survey.frame[name].numbers[rows] for name in names]
    matrix = np.stack([(column - column[0]).astype(float) for column in numbers], 1)
    sizes = np.abs(matrix).max(0)
    is_wild = ~((sizes > 1 / MOST_SIZE) & (sizes < MOST_SIZE))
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
    survey: Survey, target: str, weights: dict[str, float], rows: np.ndarray
) -> Formula | None:
    sources = [name for name in weights if name != target]
    if target not in survey.varying or not sources:
        return None
    factors = [float(f"{-weights[name] / weights[target]:.6g}") for name in sources]
    first = {name: survey.frame[name].numbers[rows[:1]].tolist()[0] for name in weights}
    if not isinstance(first[target], float):
        is_whole = all(f.is_integer() for f in factors)
        if not is_whole or any(isinstance(number, float) for number in first.values()):
            return None
        factors = [int(factor) for factor in factors]
    constant = first[target] - sum(f * first[n] for f, n in zip(factors, sources, strict=True))
    unit = survey.scales[target].unit
    return Sum(
        column=target,
        sources=sources,
        factors=factors,
        constant=round(constant, 8),
        shown_factors=[
            round(float(factor * unit / survey.scales[name].unit), 9)
            for factor, name in zip(factors, sources, strict=True)
        ],
    )
