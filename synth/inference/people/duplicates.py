"""Find columns that repeat together far beyond chance, in a table that has no id for them.

An anchor is a column, or a few, in which two strangers' rows would hardly ever agree. If the rows
that do agree in it agree in further columns too, those columns together are one person's record.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from synth.columns.people import joint_codes
from synth.inference.cutoffs import MAX_CATEGORY_VALUES, MIN_REPEATED_SHARE
from synth.inference.people.candidates import (
    MANY_ROWS,
    NEARLY_ALL,
    Candidate,
    Search,
    are_human,
    has_date,
    listed,
    repeats,
)
from synth.inference.people.pairs import Pairs
from synth.inference.people.profiles import Kind, Profile

# What one number or date fixes must tell about 50 people apart. Sex and race alone do not.
MIN_BITS = 5.5
MIN_TIMES_CHANCE = 20
# Two columns that agree far beyond chance have told most of it; a further flag confirms it.
MIN_FURTHER_BITS = 0.8
MAX_PAIRED_COLUMNS = 8
MAX_PAIRED_ROWS = 100_000
MAX_JOINED_COLUMNS = 60
MAX_GROUPS = 20
MOSTLY = 0.7
NEARLY_FIXED = 0.6
# A few columns that agree in fewer of the rows than this are taken for a quirk, such as the
# figures that all empty documents share.
WIDESPREAD = 0.3
# A value that more rows hold than this, such as a zero, is in many records by chance.
MAX_VALUE_SHARE = 0.05


def find_duplicates(search: Search) -> list[Candidate]:
    repeating = [column for column in search.columns if repeats(column.counts)]
    varied = sorted((c for c in repeating if c.is_many_valued), key=lambda c: -c.variety)
    groups = [
        *_from_one(search, varied),
        *_from_two(search, varied),
        *_from_many(search, repeating),
    ]
    distinct = {frozenset(column.name for column in group): group for group in groups}
    found = (_candidate(search, group) for group in list(distinct.values())[:MAX_GROUPS])
    return [candidate for candidate in found if candidate]


def find_either(search: Search) -> Iterator[Candidate]:
    """Numbers that may be a measure or an id, as a survey weight is."""
    for column in search.columns:
        least = 5 if column.kind == Kind.WHOLE and column.is_sparse else 10
        is_able = (
            column.kind in (Kind.WHOLE, Kind.NUMBER)
            and column.variety >= least * MAX_CATEGORY_VALUES
        )
        if not is_able or column.is_public or not _recurs(column.counts):
            continue
        nearly = search.pairs(column).fixed(search.others(column), NEARLY_FIXED)
        traits = search.unexplained(column, nearly)
        if traits and not (
            search.is_explained([column], []) or _is_computed(search, column, traits)
        ):
            reason = f"its values repeat, and nearly fix {listed([one.name for one in traits])}"
            yield Candidate([column], traits, reason, is_identifier=False, may_be_amount=True)


def _recurs(counts: np.ndarray) -> bool:
    is_own = counts <= MAX_VALUE_SHARE * counts.sum()
    return bool(counts[is_own & (counts >= MANY_ROWS)].sum() >= MIN_REPEATED_SHARE * counts.sum())


def _from_one(search: Search, varied: Sequence[Profile]) -> Iterator[list[Profile]]:
    for anchor in varied:
        is_sparse = anchor.kind != Kind.LABEL and anchor.is_sparse
        if is_sparse or (anchor.kind == Kind.LABEL and are_human(search.traits(anchor))):
            traits = search.traits(anchor)
            telling = search.unexplained(anchor, traits)
            if search.pairs(anchor).bits(telling, search.rng) >= MIN_BITS:
                yield [anchor, *traits]


def _from_two(search: Search, varied: Sequence[Profile]) -> Iterator[list[Profile]]:
    """For people so many that each column's values repeat by chance."""
    subset = search.rng.permutation(search.rows)[:MAX_PAIRED_ROWS]
    for one, other in itertools.combinations(varied[:MAX_PAIRED_COLUMNS], 2):
        if one in search.traits(other) or other in search.traits(one):
            continue
        rows = subset[_is_unusual(one, subset) & _is_unusual(other, subset)]
        if not _move_together(one, other, rows[:2000]):
            keys = joint_codes([one.codes[rows], other.codes[rows]])
            yield from _grown(search, [one, other], keys, rows)


def _from_many(search: Search, repeating: Sequence[Profile]) -> Iterator[list[Profile]]:
    """For records whose columns each have few values. Such rows can be equal by chance, but then
    most distinct ones occur once. Some half or third leaves out a column that differs in copies."""
    ranked = sorted(repeating, key=lambda column: column.chance)[:MAX_JOINED_COLUMNS]
    for start, step in ((0, 2), (1, 2), (0, 3), (1, 3), (2, 3)):
        if len(anchor := ranked[start::step]) > 1:
            keys = joint_codes([column.codes for column in anchor])
            if np.mean(np.bincount(keys + 1)[1:] > 1) > MOSTLY:
                yield from _grown(search, anchor, keys, np.arange(search.rows))


def _is_unusual(column: Profile, rows: np.ndarray) -> np.ndarray:
    is_unusual = column.counts <= MAX_VALUE_SHARE * len(column.codes)
    return np.append(is_unusual, False)[column.codes[rows]]


def _move_together(one: Profile, other: Profile, rows: np.ndarray) -> bool:
    """Whether they rise together or are often equal, as a balance and the next month's are."""
    if Kind.LABEL in (one.kind, other.kind) or not len(rows):
        return False
    first, second = one.codes[rows], other.codes[rows]
    gaps = np.abs(one.places[first] - other.places[second])
    return bool(np.mean(one.numbers[first] == other.numbers[second]) > 0.02 or gaps.mean() < 0.15)


def _grown(
    search: Search, anchor: list[Profile], keys: np.ndarray, rows: np.ndarray
) -> Iterator[list[Profile]]:
    """The anchor with what it fixes, if its `keys` in `rows` repeat far beyond chance."""
    counts = np.bincount(keys + 1)[1:]
    chance = np.prod([_chance_of_equal(np.bincount(one.codes[rows] + 1)) for one in anchor])
    if not MIN_TIMES_CHANCE * chance < _chance_of_equal(counts) < 1 / MAX_CATEGORY_VALUES:
        return
    among = Pairs.sharing(keys, search.rng)
    pairs = Pairs(rows[among.first], rows[among.second])
    traits = pairs.fixed(search.others(*anchor))
    alone = [trait for column in anchor for trait in search.traits(column)]
    if pairs.bits([one for one in traits if one not in alone], search.rng) >= MIN_FURTHER_BITS:
        yield [*anchor, *traits]


def _chance_of_equal(counts: np.ndarray) -> float:
    rows = float(counts.sum())
    return float((counts * (counts - 1.0)).sum() / max(rows * (rows - 1), 1))


def _candidate(search: Search, group: list[Profile]) -> Candidate | None:
    varied = sorted((one for one in group if one.is_many_valued), key=lambda one: one.chance)
    is_telling = has_date(varied) or 2 * len(group) > len(search.columns)
    if search.is_explained(group, []) or (varied and _is_computed(search, varied[0], group)):
        return None
    counts = np.bincount(joint_codes([column.codes for column in group]) + 1)[1:]
    is_widespread = counts[counts > 1].sum() >= WIDESPREAD * search.rows
    if not repeats(counts) or not (is_telling or is_widespread):
        return None
    columns = _fewest_telling(group, len(counts))
    names = listed([column.name for column in search.columns if column in group])
    reason = f"{names} repeat together far beyond chance, as one person's records do"
    return Candidate(columns, [one for one in group if one not in columns], reason, False)


def _is_computed(search: Search, column: Profile, group: Sequence[Profile]) -> bool:
    """Whether it follows from columns that meet by chance, as a total from quantity and price."""
    rest = sorted((one for one in group if one is not column), key=lambda one: one.chance)
    free = [
        one
        for at, one in enumerate(rest)
        if not any(one in search.traits(earlier) for earlier in rest[:at])
    ]
    if len(free) < 2:
        return False
    counts = np.bincount(joint_codes([one.codes for one in free]) + 1)
    chance = np.prod([one.chance for one in free])
    return bool(
        len(counts) >= NEARLY_ALL * column.distinct and _chance_of_equal(counts) < 3 * chance
    )


def _fewest_telling(group: list[Profile], records: int) -> list[Profile]:
    """The fewer columns tell a person, the fewer typing errors can split one in two."""
    ranked = sorted(group, key=lambda column: column.chance)
    keys = ranked[0].codes
    for count, column in enumerate(ranked, 1):
        keys = joint_codes([keys, column.codes])
        if keys.max() + 1 >= 0.98 * records:
            return ranked[:count]
    return ranked
