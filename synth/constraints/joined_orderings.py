"""Find the numbers and times that another row's bound, or at which the row before left off."""

from collections.abc import Collection, Iterator
from itertools import permutations, product

import numpy as np

from synth.columns.values import Frame
from synth.constraints.joined_search import MAX_NUMBERS, MIN_FAMILIES, JoinedSearch
from synth.constraints.orderings import MIN_CHANCE_SHARE, MIN_LEVELS, Ordering, is_bound
from synth.constraints.search import TRIAL_ROWS
from synth.constraints.sums import Sum
from synth.context.keys import previous_key
from synth.encoding.scale import Scale, scales_of


def find_number_bounds(real: JoinedSearch, skipped: Collection[str]) -> Iterator[Ordering]:
    """With an ancestor's numbers, as a credit limit bounds each payment."""
    own = {c: scale for c, scale in _varied(real, skipped).items() if not scale.is_instant}
    theirs = {
        join.key(column): scale
        for join in real.ancestors
        for column, scale in scales_of(real.columns[join.table]).items()
        if not scale.is_instant and join.key(column) not in skipped
    }
    theirs = {key: scale for key, scale in theirs.items() if _has_levels(real, key)}
    trial = _trial(real, [*own, *theirs])
    for pair in product(own.items(), list(theirs.items())[:MAX_NUMBERS]):
        for ordering in _either_way(trial, *pair):
            if is_bound(real, ordering, MIN_CHANCE_SHARE):
                yield ordering


def find_trends(real: JoinedSearch, order: str | None, skipped: Collection[str]) -> list[Ordering]:
    """With the row before: a reading that only rises or falls, and periods that never overlap."""
    own, found = _varied(real, skipped), []
    trial = _trial(real, [*own, *map(previous_key, own)])
    for column, other in product(own, repeat=2):
        before = previous_key(other)
        for ordering in _either_way(trial, (column, own[column]), (before, own[other])):
            strict = ordering.model_copy(update={"is_strict": True})
            is_tied = ordering.holds(real) & ~strict.holds(real)
            if column == other:
                is_new = column != order and real.are_many(
                    real[column].present & real[before].present & ~is_tied, MIN_FAMILIES
                )
            else:  # Not if the two are in that order within a row too, as lows and highs are.
                within = {column: real[column], before: real[other]}
                is_new = real.are_many(~ordering.holds(within), MIN_FAMILIES)
            if is_new and is_bound(real, ordering, MIN_CHANCE_SHARE):
                found.append(ordering if column == other or real.are_many(is_tied) else strict)
    return found


def find_continuations(real: JoinedSearch, skipped: Collection[str]) -> list[Sum]:
    """A column that takes up where another left off in the row before, as periods that abut do."""
    own = _varied(real, skipped)
    trial, found = _trial(real, [*own, *map(previous_key, own)]), dict[str, Sum]()
    for column, other in permutations(own, 2):
        now, before = trial[column], trial[previous_key(other)]
        is_alike = own[column] == own[other] and now.numbers.dtype == before.numbers.dtype
        if not is_alike or not real.is_free(column):
            continue
        gaps = np.sort((now.numbers - before.numbers)[now.present & before.present])
        if len(gaps) and gaps[len(gaps) // 4] == gaps[-1 - len(gaps) // 4]:
            formula = Sum(
                column=column,
                sources=[previous_key(other)],
                factors=[1],
                shown_factors=[1],
                constant=gaps.tolist()[len(gaps) // 2],
            )
            within = {column: real[column], previous_key(other): real[other]}
            if real.shows(~formula.holds(real), ~formula.holds(within) & (real.places > 0)):
                found.setdefault(column, formula)
    return list(found.values())


def _varied(real: JoinedSearch, skipped: Collection[str]) -> dict[str, Scale]:
    """The numbers and times that the model learns, and that have many values."""
    names = [c for c in real.scales if c not in skipped and not real.is_computed(c)]
    return {c: real.scales[c] for c in names[:MAX_NUMBERS] if _has_levels(real, c)}


def _has_levels(real: JoinedSearch, key: str) -> bool:
    return len(np.unique(real[key].numbers)) >= MIN_LEVELS


def _trial(real: JoinedSearch, keys: list[str]) -> Frame:
    return real.at(keys, np.random.default_rng(0).permutation(len(real.owners))[:TRIAL_ROWS])


def _either_way(
    trial: Frame, first: tuple[str, Scale], second: tuple[str, Scale]
) -> Iterator[Ordering]:
    """The orderings of the two keys that nearly all trial rows keep."""
    if first[1].compares_with(second[1]):
        for lower, upper in permutations([first, second]):
            ordering = Ordering.of(lower, upper)
            if np.count_nonzero(~ordering.holds(trial)) <= MIN_CHANCE_SHARE * TRIAL_ROWS:
                yield ordering
