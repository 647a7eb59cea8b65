"""Find columns that another determines, in all rows or nearly all."""

import numpy as np

from synth.columns.values import State, Values, dense_codes
from synth.fitting.relations.survey import MOST_EXCEPTIONS, MOST_UNEXPLAINED, Survey
from synth.transform.relations.lookups import Lookup

# Rows that draw a rare key are drawn again, which may cost a column this much of its mass.
MOST_UNLISTED_SHARE = 0.02
# An exception disagrees with the row before it and the row after, and a first look is lenient.
LENIENCE = 3
MOST_CLASSES = 60
MOST_SLIPS = 0.015
_SILENT = [State.NULL, State.UNUSED, State.UNKNOWN]


def find_lookups(survey: Survey, targets: list[str]) -> None:
    if not targets:
        return
    sources = _determining(survey, targets)
    # Of two columns that determine each other the number stays, since its order helps the model.
    for target in sorted(targets, key=lambda key: (key in survey.scales, _levels(survey, key))):
        for source in sorted(sources[target], key=lambda name: _levels(survey, name)):
            if _root(survey, source) == _root(survey, target) or survey.depends(source, target):
                continue
            proved = _proved_lookup(survey, source, target)
            if proved and not survey.adopt(proved) and not {source, target} <= survey.given:
                survey.constraints.append(proved)


def _levels(survey: Survey, key: str) -> int:
    return len(survey.histograms[key].counts) if key in survey.histograms else 0


def _root(survey: Survey, key: str) -> str:
    rewrite = survey.rewrites.get(key)
    return _root(survey, rewrite.sources[0]) if isinstance(rewrite, Lookup) else key


def _determining(survey: Survey, targets: list[str]) -> dict[str, list[str]]:
    """For each target, the columns that may determine it."""
    trial = survey.trial(*survey.varying, *targets)
    codes = np.stack([dense_codes(trial[target]) for target in targets], 1).astype(np.int16)
    codes[np.isin(codes, _SILENT)] = 0
    sources: dict[str, list[str]] = {target: [] for target in targets}
    for source in filter(lambda name: has_listed_keys(survey, name), survey.varying):
        first, second = rows_alike(trial[source], np.flatnonzero(trial[source].present))
        is_likely = _agree(codes[first], codes[second]) & (np.array(targets) != source)
        likely = [targets[at] for at in np.flatnonzero(is_likely)]
        for target in _determined(survey, source, likely):
            sources[target].append(source)
    return sources


def rows_alike(keys: Values, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of `rows` that have the same key, in the order of their keys."""
    rows = rows[np.argsort(keys.numbers[rows], kind="stable")]
    is_pair = keys.numbers[rows[1:]] == keys.numbers[rows[:-1]]
    return rows[:-1][is_pair], rows[1:][is_pair]


def _agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each column of codes, whether paired rows agree far more often than any two rows do.
    The code 0 agrees with anything."""

    def differences(other: np.ndarray) -> np.ndarray:
        return np.count_nonzero((first != other) & (first != 0) & (other != 0), axis=0)

    by_chance = differences(second[np.random.default_rng(0).permutation(len(second))])
    most = np.minimum(MOST_EXCEPTIONS * len(first), MOST_UNEXPLAINED * by_chance)
    return differences(second) <= LENIENCE * most


def _determined(survey: Survey, source: str, targets: list[str]) -> list[str]:
    """Those that also agree on many more rows. A nearly constant column passes any trial, and
    this costs less than fitting a lookup for it."""
    if not targets:
        return []
    rows = survey.shuffled_rows
    first, second = rows_alike(survey.frame[source], rows[_is_listed(survey, source)[rows]])

    def agrees(values: Values, step: int) -> bool:
        ends = [values[first[::step]], values[second[::step]]]
        codes = (np.where(one.present, one.numbers.astype(float) + 0.5, 0) for one in ends)
        return bool(_agree(*codes))

    steps = (16, 1) if len(first) > 50_000 else (1,)
    return [key for key in targets if all(agrees(survey.frame[key], step) for step in steps)]


def has_listed_keys(survey: Survey, name: str) -> bool:
    histogram = survey.histograms[name]
    exact = len(histogram.exact)
    unlisted = histogram.counts[exact : histogram.first_state].sum()
    # Keys of one row each would determine anything.
    is_repeated = histogram.counts[:exact].sum() >= 3 * exact
    return exact > 1 and is_repeated and unlisted <= MOST_UNLISTED_SHARE * survey.rows


def _is_listed(survey: Survey, source: str) -> np.ndarray:
    keys = survey.frame[source]
    return keys.present & np.isin(keys.numbers, survey.histograms[source].exact)


def _proved_lookup(survey: Survey, source: str, target: str) -> Lookup | None:
    """A null is first taken for an output like any other, and then for a gap in any row."""
    has_nulls = (survey.frame[target].states == State.NULL).any()
    for has_blanks in (False, True) if has_nulls else (False,):
        lookup = _fit_lookup(survey, source, target, has_blanks)
        proved = lookup and not _hides_a_signal(survey, lookup) and survey.prove(lookup)
        if isinstance(proved, Lookup):
            return proved
    return None


def _hides_a_signal(survey: Survey, lookup: Lookup) -> bool:
    """Whether the exceptions among a few classes are more than slips: many, or most of a class.

    A model learns a link between so few values well enough by itself.
    """
    if len(lookup.keys) > MOST_CLASSES and _levels(survey, lookup.column) > MOST_CLASSES:
        return False
    is_broken = ~lookup.holds(survey.frame)
    if survey.are_few(is_broken) and not lookup.has_exceptions:
        return False
    classes = dense_codes(survey.frame[lookup.column])
    broken, rows = np.bincount(classes, is_broken), np.bincount(classes)
    is_signal = (broken >= survey.min_rows) & (broken > rows / 2)
    is_few_keys = len(lookup.keys) <= MOST_CLASSES
    return bool(is_signal.any() or (is_few_keys and is_broken.mean() > MOST_SLIPS))


def _fit_lookup(survey: Survey, source: str, target: str, has_blanks: bool) -> Lookup | None:
    """Each key gives its commonest output, if enough people hold the two together."""
    values = survey.frame[target]
    is_told = ~np.isin(values.states, _SILENT if has_blanks else _SILENT[1:])
    rows = np.flatnonzero(_is_listed(survey, source) & is_told)
    if not len(rows):
        return None
    keys = np.unique(survey.frame[source].numbers[rows], return_inverse=True)[1]
    outputs = dense_codes(values[rows])
    _, first, pairs, counts = np.unique(
        keys * (outputs.max() + 1) + outputs,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    is_held = survey.holders(pairs, rows, len(first)) >= survey.least_holders(source, target)
    order = np.lexsort((-counts, ~is_held, keys[first]))
    is_usual = np.diff(keys[first][order], prepend=-1) > 0
    usual, others = order[is_usual], order[~is_usual & is_held[order]]
    if len(np.unique(outputs[first[usual[is_held[usual]]]])) < 2:
        return None
    table = _listing(survey, source, target, rows[first[usual]], is_held[usual])
    is_listed = np.isin(survey.frame[source].numbers, table.keys)
    is_lost = _is_listed(survey, source) & ~is_listed & (values.states != State.UNUSED)
    if is_lost.mean() > MOST_EXCEPTIONS:
        return None
    second = _listing(survey, source, target, rows[first[others]], is_held[others])
    return table.model_copy(
        update={
            "has_blanks": has_blanks,
            "has_exceptions": bool(is_lost.any()),  # Else these keys would never be drawn.
            "second": second if len(others) else None,
        }
    )


def _listing(
    survey: Survey, source: str, target: str, rows: np.ndarray, is_held: np.ndarray
) -> Lookup:
    """The pairs in `rows`. A rare one gives the stand-in for rare values, or is left out."""
    outputs = survey.frame[target][rows].marked(~is_held, State.OTHER)
    has_other = target in survey.histograms and State.OTHER in survey.histograms[target].states
    kept = is_held | has_other
    return Lookup(
        column=target,
        sources=[source],
        keys=survey.frame[source].numbers[rows[kept]],
        outputs=outputs.numbers[kept],
        output_states=outputs.states[kept],
    )
