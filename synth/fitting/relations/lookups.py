"""Find columns that another determines, wholly or in being null."""

import numpy as np

from synth.columns.values import State, Values, dense_codes
from synth.fitting.relations.survey import Survey
from synth.transform.relations.cells import Cells
from synth.transform.relations.lookups import Lookup, NullWhen

# Rows that draw a rare key are drawn again, which may cost a column this much of its mass.
MOST_UNLISTED_SHARE = 0.02


def find_lookups(survey: Survey, targets: list[str]) -> None:
    if not targets:
        return
    sources = _determining(survey, targets)
    # Of two columns that determine each other the number stays, since its order helps the model.
    for target in sorted(targets, key=lambda key: (key in survey.scales, _levels(survey, key))):
        for source in sorted(sources[target], key=lambda name: _levels(survey, name)):
            if _root(survey, source) == _root(survey, target) or survey.depends(source, target):
                continue
            lookup = _fit_lookup(survey, source, target)
            if lookup and (proved := survey.prove(lookup)) and not survey.adopt(proved):
                survey.constraints.append(proved)


def find_null_relations(survey: Survey) -> None:
    nulls = {key: survey.frame[key].states == State.NULL for key in survey.free_keys()}
    least = max(survey.min_rows, 5)
    targets = [key for key in nulls if least <= nulls[key].sum() <= survey.rows - least]
    if not targets:
        return
    sources = sorted(survey.varying, key=lambda name: _levels(survey, name))
    trial = survey.trial(*sources)
    cells = {name: survey.histograms[name].nearest_cells(trial[name]) for name in sources}
    for target in targets:
        if np.isin(survey.frame[target].states, [State.NULL, State.UNUSED]).all():
            continue
        for source in sources:
            if _null_cells(cells[source], nulls[target][survey.trial_rows]) is None:
                continue
            all_cells = survey.histograms[source].nearest_cells(survey.frame[source])
            relation = _fit_null_relation(
                survey, source, target, _null_cells(all_cells, nulls[target])
            )
            if relation and survey.adopt(relation):
                break


def _levels(survey: Survey, key: str) -> int:
    return len(survey.histograms[key].counts) if key in survey.histograms else 0


def _root(survey: Survey, key: str) -> str:
    rewrite = survey.rewrites.get(key)
    return _root(survey, rewrite.sources[0]) if isinstance(rewrite, Lookup) else key


def _determining(survey: Survey, targets: list[str]) -> dict[str, list[str]]:
    """For each target, the columns that may determine it."""
    trial = survey.trial(*survey.varying, *targets)
    codes = np.stack([dense_codes(trial[target]) for target in targets], 1).astype(np.int16)
    sources: dict[str, list[str]] = {target: [] for target in targets}
    for source in filter(lambda name: _has_listed_keys(survey, name), survey.varying):
        rows = trial[source].present
        _, first, group = np.unique(
            trial[source].numbers[rows], return_index=True, return_inverse=True
        )
        own, expected = codes[rows], codes[rows][first[group]]
        agree = (own == expected) | (own == State.UNUSED) | (expected == State.UNUSED)
        likely = [targets[at] for at in np.flatnonzero(agree.all(0)) if targets[at] != source]
        for target in _determined(survey, source, likely):
            sources[target].append(source)
    return sources


def _determined(survey: Survey, source: str, targets: list[str]) -> list[str]:
    """Those that agree in all rows with the same listed key. A nearly constant column passes any
    trial, and this costs less than fitting a lookup for it."""
    if not targets:
        return []
    keys = survey.frame[source]
    rows = np.flatnonzero(keys.present & np.isin(keys.numbers, survey.histograms[source].exact))
    rows = rows[np.argsort(keys.numbers[rows], kind="stable")]
    is_pair = keys.numbers[rows[1:]] == keys.numbers[rows[:-1]]
    first, second = rows[:-1][is_pair], rows[1:][is_pair]

    def agrees(values: Values, step: int) -> bool:
        one, other = values[first[::step]], values[second[::step]]
        return not (one.present & other.present & (one.numbers != other.numbers)).any()

    return [key for key in targets if all(agrees(survey.frame[key], step) for step in (16, 1))]


def _has_listed_keys(survey: Survey, name: str) -> bool:
    histogram = survey.histograms[name]
    exact = len(histogram.exact)
    unlisted = histogram.counts[exact : histogram.first_state].sum()
    # Keys of one row each would determine anything.
    is_repeated = histogram.counts[:exact].sum() >= 3 * exact
    return exact > 1 and is_repeated and unlisted <= MOST_UNLISTED_SHARE * survey.rows


def _fit_lookup(survey: Survey, source: str, target: str) -> Lookup | None:
    keys, values = survey.frame[source], survey.frame[target]
    rows = keys.present & (values.states != State.UNUSED)
    rows &= np.isin(keys.numbers, survey.histograms[source].exact)
    listed, first = np.unique(keys.numbers[rows], return_index=True)
    outputs: Values = values[np.flatnonzero(rows)[first]]
    if len(np.unique(dense_codes(outputs))) < 2 or (outputs.states == State.UNKNOWN).any():
        return None
    return Lookup(
        column=target,
        sources=[source],
        keys=listed,
        outputs=outputs.numbers,
        output_states=outputs.states,
    )


def _null_cells(cells: np.ndarray, is_null: np.ndarray) -> np.ndarray | None:
    """The cells whose rows are null, unless some cell has rows of both kinds."""
    nulls = np.bincount(cells + 1, is_null)[1:]
    is_mixed = (nulls > 0) & (nulls < np.bincount(cells + 1)[1:])
    return None if is_mixed.any() else np.flatnonzero(nulls)


def _fit_null_relation(
    survey: Survey, source: str, target: str, null_cells: np.ndarray | None
) -> NullWhen | None:
    histogram = survey.histograms[source]
    if null_cells is None or not len(null_cells):
        return None
    is_null = np.isin(np.arange(len(histogram.counts)), null_cells)
    exact, ranges, states = np.split(is_null, [len(histogram.exact), histogram.first_state])
    if ranges.any() != ranges.all() and len(ranges):
        return None
    listed = histogram.exact[exact != ranges.any()].tolist()
    null_states = np.array(histogram.states, int)[states].tolist()
    if ranges.any():
        when = Cells(excluded=listed, states=null_states)
    else:
        when = Cells(only=listed, states=null_states)
    return NullWhen(column=target, source=source, when=when)
