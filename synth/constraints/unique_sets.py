"""Sets of columns that no two real rows share, though by chance many would.

All here reads codes: a whole number for each value, and a negative one for a row that has none
and so repeats nothing. A parent's row numbers are such codes.
"""

import logging
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from synth.columns.values import Values
from synth.constraints.exclusions import Axis
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import repeats
from synth.dataset.unfolding import ROW_KEY_END
from synth.storage.stored import Stored

MAX_COLUMNS = 20
# Of a flat table; beside a parent there may be as many.
MAX_SIZE = 3
# A set counts if unrelated columns would repeat it for this many people.
MIN_CHANCE_PEOPLE = 20
# A set of learned columns alone must also be repeated by chance in this share of the rows.
MIN_CHANCE_SHARE = 0.01
TRIAL_ROWS = (500, 10_000)
_MULTIPLIER = 0x5851F42D4C957F2D

Member = str | Link
Codes = Mapping[Member, np.ndarray]

log = logging.getLogger(__name__)


class Exempt(Stored):
    """The rows in some `cells` of a column, such as the bookings that were cancelled."""

    column: str
    axis: Axis
    cells: list[int]

    def rows(self, frame: Mapping[str, Values]) -> np.ndarray:
        return np.isin(self.axis.cells(frame[self.column]), self.cells)


class UniqueSet(Stored):
    """No two rows have the same `columns` and point through `links` at the same parents.

    With `until`, the one column starts a period, and no two rows of a parent overlap, but for
    the `exempt`. Learned values run out, so a set of those alone is kept only in samples of at
    most `most_rows`.
    """

    columns: list[str] = []
    links: list[Link] = []
    until: str | None = None
    exempt: Exempt | None = None
    most_rows: int | None = None

    @classmethod
    def of(cls, members: Sequence[Member]) -> "UniqueSet":
        columns = [one for one in members if isinstance(one, str)]
        return cls(columns=columns, links=[one for one in members if isinstance(one, Link)])

    @classmethod
    def key_of(cls, graph: Graph, name: str) -> "UniqueSet":
        """The table's key, as the spec gives it."""
        key = set(graph.tables[name].key)
        links = [k for k in graph.links if k.child == name and key.issuperset(k.columns)]
        return cls(columns=graph.own_key(name), links=links)

    def is_public(self, graph: Graph) -> bool:
        return all(link.parent in graph.public for link in self.links)

    @property
    def members(self) -> list[Member]:
        return [*self.links, *self.columns]

    @property
    def names(self) -> list[str]:
        """Its columns as the source has them."""
        return [*(column for link in self.links for column in link.columns), *self.columns]

    def is_kept_in(self, rows: float) -> bool:
        """Whether a sample of so many rows must keep it."""
        return self.most_rows is None or rows <= self.most_rows

    def words(self) -> str:
        names = ["a list" if name.endswith(ROW_KEY_END) else repr(name) for name in self.names]
        if self.until:
            period = f"from {self.columns[0]!r} to {self.until!r}"
            period += f", but for some values of {self.exempt.column!r}" if self.exempt else ""
            return f"no two rows share {names[0]} at any time {period}"
        return f"no two rows share {' and '.join(names)}"

    def repeats(
        self, frame: Mapping[str, Values], parents: Mapping[Link, np.ndarray]
    ) -> np.ndarray:
        """Which rows take what an earlier one holds."""
        linked = [parents[link] for link in self.links]
        if self.until:
            groups = np.where(self.exempt.rows(frame) if self.exempt else False, -1, joint(linked))
            return overlaps(groups, frame[self.columns[0]], frame[self.until])
        return repeats(joint([*linked, *(codes_of(frame[name]) for name in self.columns)]))


def warn_of_given_up(sets: Iterable[UniqueSet], rows: float) -> None:
    for one in (one for one in sets if not one.is_kept_in(rows)):
        log.warning(
            "In the source, %s. That is not kept in a sample of more than %s such rows.",
            one.words(),
            f"{one.most_rows:,}",
        )


def codes_of(values: Values) -> np.ndarray:
    return np.where(values.present, np.unique(values.numbers, return_inverse=True)[1], -1)


def joint(columns: Sequence[np.ndarray]) -> np.ndarray:
    """One code for each combination, by a hash."""
    hashes = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        hashes = hashes * _MULTIPLIER + codes
    is_whole = np.logical_and.reduce([codes >= 0 for codes in columns])
    return np.where(is_whole, hashes & np.iinfo(np.int64).max, -1)


def overlaps(
    groups: np.ndarray, start: Values, end: Values, yields: np.ndarray | None = None
) -> np.ndarray:
    """Which periods begin before an earlier one of their group ends. With no end, none lasts. One
    that `yields` also counts if a later one begins before its own end."""
    rows = np.flatnonzero((groups >= 0) & start.present)
    ends = np.where(end.present, end.numbers, start.numbers)
    ranks = np.unique(np.concatenate([start.numbers[rows], ends[rows]]), return_inverse=True)[1]
    # Each group has its own stretch of one line, so that a single running maximum serves all.
    offsets = np.unique(groups[rows], return_inverse=True)[1] * len(ranks)
    first, last = (offsets + own for own in np.split(ranks, 2))
    order, found = np.lexsort([last, first]), np.zeros(len(groups), bool)
    found[rows[order[1:]]] = first[order[1:]] < np.maximum.accumulate(last[order])[:-1]
    if yields is not None:
        found[rows[order[:-1]]] |= yields[rows[order[:-1]]] & (first[order[1:]] < last[order[:-1]])
    return found


@dataclass
class UniqueSearch:
    """`people` says whose each row is. Fewer than `min_rows` of them cannot undo a set."""

    codes: Codes
    people: np.ndarray
    min_rows: int
    _orders: dict[Member, np.ndarray] = field(default_factory=dict)

    def sets(
        self, known: Iterable[Iterable[Member]] = (), ids: Collection[Member] = ()
    ) -> Iterator[tuple[Member, ...]]:
        """The smallest that hold none of the `known`. Among links, each has one at least. A set
        with neither a link nor one of the made-up `ids` is dear to keep, so it must matter more."""
        rows, found = len(self.people), [set(one) for one in known]
        pairs = rows * (rows - 1) / 2
        chances = {key: _equal_pairs(codes) / max(pairs, 1) for key, codes in self.codes.items()}
        usable = [key for key in chances if MIN_CHANCE_PEOPLE / 2 <= chances[key] * pairs < pairs]
        links = {key for key in self.codes if isinstance(key, Link)}
        parents, least = {*links, *ids}, np.inf if links else MIN_CHANCE_SHARE * rows
        for size in range(2, MAX_SIZE + 1 + bool(links)):
            for members in combinations(usable[:MAX_COLUMNS], size):
                expected = pairs * math.prod(chances[key] for key in members)
                if expected < max(
                    MIN_CHANCE_PEOPLE / 2, least if parents.isdisjoint(members) else 0
                ):
                    continue
                is_new = not any(one.issubset(members) for one in found)
                if is_new and self._is_unique(sorted(members, key=chances.__getitem__)):
                    found.append(set(members))
                    yield members

    def is_distinct(self, key: Member) -> bool:
        """Whether most of the rows that have a value have one of their own."""
        codes = self.codes[key]
        return bool(2 * codes.max(initial=0) > np.count_nonzero(codes >= 0))

    def is_beyond_chance(self, is_broken: np.ndarray, by_chance: np.ndarray) -> bool:
        least = max(MIN_CHANCE_PEOPLE, 4 * self.min_rows)
        return self._holders(is_broken) < self.min_rows and self._holders(by_chance) >= least

    def _is_unique(self, members: Sequence[Member]) -> bool:
        columns = [self.codes[key] for key in members]
        if members[0] not in self._orders:
            counts = np.bincount(np.maximum(columns[0], -1) + 1)[np.maximum(columns[0], -1) + 1]
            self._orders[members[0]] = np.lexsort([columns[0], -counts * (columns[0] >= 0)])
        # Rows that share one of the first member's commonest values show a repeat soonest.
        for rows in (self._orders[members[0]][:count] for count in TRIAL_ROWS):
            if self._holders(rows[repeats(joint([own[rows] for own in columns]))]) >= self.min_rows:
                return False
        rng = np.random.default_rng(0)
        shuffled = [columns[0], *map(rng.permutation, columns[1:])]
        return self.is_beyond_chance(repeats(joint(columns)), repeats(joint(shuffled)))

    def _holders(self, rows: np.ndarray) -> int:
        return len(np.unique(self.people[rows]))


def _equal_pairs(codes: np.ndarray) -> float:
    counts = np.bincount(codes[codes >= 0])
    return float(counts @ (counts - 1) / 2)
