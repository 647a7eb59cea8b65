"""A column that another determines, in all rows or nearly all."""

from typing import Literal

import numpy as np

from synth.columns.values import Allowed, Frame, State, Values, dense_codes
from synth.constraints.base import Formula
from synth.constraints.cells import WRITTEN_STATES
from synth.constraints.search import MAX_EXCEPTIONS, MAX_UNEXPLAINED, Search
from synth.context.keys import shown
from synth.storage.stored import Numbers

# Rows that draw a rare key are drawn again, which may cost a column this much of its mass.
MAX_UNLISTED_SHARE = 0.02
# An exception disagrees with the row before it and the row after, and a first look is lenient.
LENIENCE = 3
MAX_CLASSES = 60
MAX_SLIPS = 0.015
_SILENT = [State.NULL, State.UNUSED, State.UNKNOWN]


class Lookup(Formula):
    """Only pairs of a key and an output that enough people hold are listed. A row that draws
    another key is drawn again, or is an exception if there are any.

    `second` lists the exceptions that enough people share, so that a condition can ask for them.
    """

    kind: Literal["lookup"] = "lookup"
    keys: Numbers
    outputs: Numbers
    output_states: Numbers
    second: "Lookup | None" = None

    @property
    def listed_keys(self) -> list[str]:
        return self.sources

    @property
    def _outputs(self) -> Values:
        return Values(self.outputs, self.output_states.astype(np.int8))

    def compute(self, frame: Frame) -> Values:
        source = frame[self.sources[0]]
        at = np.searchsorted(self.keys, source.numbers).clip(max=len(self.keys) - 1)
        computed = self._outputs[at].marked(~source.present, State.UNUSED)
        is_unlisted = source.present & (self.keys[at] != source.numbers)
        return computed.marked(is_unlisted | (source.states == State.UNKNOWN), State.UNKNOWN)

    def narrow(self, allowed: Allowed) -> dict[str, Allowed]:
        own, keys = super().narrow(allowed), self._keys_giving(allowed)
        if self.has_blanks and allowed.states:
            return own
        if self.has_exceptions and not keys:
            is_exception = not (self.has_rest or allowed.states)
            return own | ({self.exception: Allowed(1, 1)} if is_exception else {})
        is_open = self.has_rest or State.NULL in allowed.states
        states = WRITTEN_STATES if is_open else frozenset()
        return own | {self.sources[0]: Allowed(only=keys, states=states)}

    def words(self) -> str:
        return f"{shown(self.column)} follows from {shown(self.sources[0])}"

    def _keys_giving(self, allowed: Allowed) -> frozenset[int | float]:
        keys = frozenset(self.keys[allowed.meets(self._outputs)].tolist())
        return keys | self.second._keys_giving(allowed) if self.second else keys


def find_lookups(search: Search, targets: list[str]) -> None:
    if not targets:
        return
    sources = _determining(search, targets)
    # Of two columns that determine each other the number stays, since its order helps the model.
    for target in sorted(targets, key=lambda key: (key in search.scales, _levels(search, key))):
        for source in sorted(sources[target], key=lambda name: _levels(search, name)):
            if _root(search, source) == _root(search, target) or search.depends(source, target):
                continue
            proved = _proved_lookup(search, source, target)
            if proved and not search.adopt(proved) and not {source, target} <= search.given:
                search.constraints.append(proved)


def _levels(search: Search, key: str) -> int:
    return len(search.histograms[key].counts) if key in search.histograms else 0


def _root(search: Search, key: str) -> str:
    rewrite = search.rewrites.get(key)
    return _root(search, rewrite.sources[0]) if isinstance(rewrite, Lookup) else key


def _determining(search: Search, targets: list[str]) -> dict[str, list[str]]:
    """For each target, the columns that may determine it."""
    trial = search.trial(*search.varying, *targets)
    codes = np.stack([dense_codes(trial[target]) for target in targets], 1).astype(np.int16)
    codes[np.isin(codes, _SILENT)] = 0
    sources: dict[str, list[str]] = {target: [] for target in targets}
    for source in filter(lambda name: has_listed_keys(search, name), search.varying):
        first, second = rows_alike(trial[source], np.flatnonzero(trial[source].present))
        is_likely = _agree(codes[first], codes[second]) & (np.array(targets) != source)
        likely = [targets[at] for at in np.flatnonzero(is_likely)]
        for target in _determined(search, source, likely):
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
    most = np.minimum(MAX_EXCEPTIONS * len(first), MAX_UNEXPLAINED * by_chance)
    return differences(second) <= LENIENCE * most


def _determined(search: Search, source: str, targets: list[str]) -> list[str]:
    """Those that also agree on many more rows. A nearly constant column passes any trial, and
    this costs less than fitting a lookup for it."""
    if not targets:
        return []
    rows = search.shuffled_rows
    first, second = rows_alike(search.frame[source], rows[_is_listed(search, source)[rows]])

    def agrees(values: Values, step: int) -> bool:
        ends = [values[first[::step]], values[second[::step]]]
        codes = (np.where(one.present, one.numbers.astype(float) + 0.5, 0) for one in ends)
        return bool(_agree(*codes))

    steps = (16, 1) if len(first) > 50_000 else (1,)
    return [key for key in targets if all(agrees(search.frame[key], step) for step in steps)]


def has_listed_keys(search: Search, name: str) -> bool:
    histogram = search.histograms[name]
    exact = len(histogram.exact)
    unlisted = histogram.counts[exact : histogram.first_state].sum()
    # Keys of one row each would determine anything.
    is_repeated = histogram.counts[:exact].sum() >= 3 * exact
    return exact > 1 and is_repeated and unlisted <= MAX_UNLISTED_SHARE * search.rows


def _is_listed(search: Search, source: str) -> np.ndarray:
    keys = search.frame[source]
    return keys.present & np.isin(keys.numbers, search.histograms[source].exact)


def _proved_lookup(search: Search, source: str, target: str) -> Lookup | None:
    """A null is first taken for an output like any other, and then for a gap in any row."""
    has_nulls = (search.frame[target].states == State.NULL).any()
    for has_blanks in (False, True) if has_nulls else (False,):
        lookup = _fit_lookup(search, source, target, has_blanks)
        proved = lookup and not _hides_a_signal(search, lookup) and search.prove(lookup)
        if isinstance(proved, Lookup):
            return proved
    return None


def _hides_a_signal(search: Search, lookup: Lookup) -> bool:
    """Whether the exceptions among a few classes are more than slips: many, or most of a class.

    A model learns a link between so few values well enough by itself.
    """
    if len(lookup.keys) > MAX_CLASSES and _levels(search, lookup.column) > MAX_CLASSES:
        return False
    is_broken = ~lookup.holds(search.frame)
    if search.are_few(is_broken) and not lookup.has_exceptions:
        return False
    classes = dense_codes(search.frame[lookup.column])
    broken, rows = np.bincount(classes, is_broken), np.bincount(classes)
    is_signal = (broken >= search.min_rows) & (broken > rows / 2)
    is_few_keys = len(lookup.keys) <= MAX_CLASSES
    return bool(is_signal.any() or (is_few_keys and is_broken.mean() > MAX_SLIPS))


def _fit_lookup(search: Search, source: str, target: str, has_blanks: bool) -> Lookup | None:
    """Each key gives its commonest output, if enough people hold the two together."""
    values = search.frame[target]
    is_told = ~np.isin(values.states, _SILENT if has_blanks else _SILENT[1:])
    rows = np.flatnonzero(_is_listed(search, source) & is_told)
    if not len(rows):
        return None
    keys = np.unique(search.frame[source].numbers[rows], return_inverse=True)[1]
    outputs = dense_codes(values[rows])
    _, first, pairs, counts = np.unique(
        keys * (outputs.max() + 1) + outputs,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    is_held = search.holders(pairs, rows, len(first)) >= search.least_holders(source, target)
    order = np.lexsort((-counts, ~is_held, keys[first]))
    is_usual = np.diff(keys[first][order], prepend=-1) > 0
    usual, others = order[is_usual], order[~is_usual & is_held[order]]
    if len(np.unique(outputs[first[usual[is_held[usual]]]])) < 2:
        return None
    table = _listing(search, source, target, rows[first[usual]], is_held[usual])
    is_listed = np.isin(search.frame[source].numbers, table.keys)
    is_lost = _is_listed(search, source) & ~is_listed & (values.states != State.UNUSED)
    if is_lost.mean() > MAX_EXCEPTIONS:
        return None
    second = _listing(search, source, target, rows[first[others]], is_held[others])
    return table.model_copy(
        update={
            "has_blanks": has_blanks,
            "has_exceptions": bool(is_lost.any()),  # Else these keys would never be drawn.
            "second": second if len(others) else None,
        }
    )


def _listing(
    search: Search, source: str, target: str, rows: np.ndarray, is_held: np.ndarray
) -> Lookup:
    """The pairs in `rows`. A rare one gives the stand-in for rare values, or is left out."""
    outputs = search.frame[target][rows].marked(~is_held, State.OTHER)
    has_other = target in search.histograms and State.OTHER in search.histograms[target].states
    kept = is_held | has_other
    return Lookup(
        column=target,
        sources=[source],
        keys=search.frame[source].numbers[rows[kept]],
        outputs=outputs.numbers[kept],
        output_states=outputs.states[kept],
    )
