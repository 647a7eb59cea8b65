"""Choose a second parent for some rows. Each later `turn` looks further from what suits best."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from synth.constraints.orderings import Ordering
from synth.constraints.unique_sets import joint
from synth.context.joined import JoinedRows
from synth.context.keys import Join, split_key
from synth.dataset.keys import ORPHAN, repeats
from synth.dataset.tables import looked_up, places
from synth.encoding.scale import comparable
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import SideLink, Stage, count_key, level_key, link_key, trait_key
from synth.fitted.traits import Traits, rows_of
from synth.parsing import arrow

# The weight of a row that was drawn to have no links, for when its family has no other.
LAST_RESORT = 1e-3
TURNS_FOR_A_TRAIT = 30
PAIRING_ROUNDS = 20


@dataclass
class PublicParents:
    """The row that was drawn, and then ever less like ones. What is copied from it stays the same.

    Of a table whose rows cannot be shared, block number `block` of `blocks` has its own part.
    """

    dataset: FittedDataset
    side: SideLink
    rows: JoinedRows
    rng: np.random.Generator
    block: int
    blocks: int

    def choose(self, at: np.ndarray, turn: int) -> np.ndarray:
        order = self.dataset.public_tables[self.side.link.parent].rows
        drawn = self.rows.frame[link_key(self.side.link)][at]
        ranks = np.where(drawn.present, drawn.numbers, -1)
        if (turn or self.blocks > 1) and len(order):
            steps = np.round(self.rng.normal(0, 1 + turn / 4, len(at))).astype(int) * bool(turn)
            own = np.arange(self.block % len(order), len(order), self.blocks)
            moved = own[np.clip(ranks // self.blocks + steps, 0, len(own) - 1)]
            moved = np.where(drawn.present, moved, -1)
            ranks = np.where(self._copied[moved] == self._copied[ranks], moved, ranks)
        return looked_up(order, ranks, -1)

    @cached_property
    def _copied(self) -> np.ndarray:
        """By rank, a code for the values that rows copy."""
        link = self.side.link
        public, copies = (
            self.dataset.public_tables[link.parent],
            self.dataset.fitted_tables[link.child].copies,
        )
        names = [one.origin[1] for one in copies if one.origin[0] == Join.along(link)]
        codes = [arrow.codes(public.table[name]) + 1 for name in names]
        return joint([np.zeros(len(public.rows), int), *codes])[public.rows]


@dataclass
class PrivateParents:
    """Among those that were there in time, and have the traits and the level that the row drew,
    one is chosen in proportion to how many links it was drawn to have."""

    dataset: FittedDataset
    side: SideLink
    rows: JoinedRows
    is_open: np.ndarray
    """The rows whose parent is yet to be chosen."""
    rng: np.random.Generator
    _lines: dict[int, tuple[np.ndarray, ...]] = field(default_factory=dict)

    def choose(self, at: np.ndarray, turn: int) -> np.ndarray:
        link, chosen = self.side.link, np.full(len(at), -1)
        is_linked = self.rows.frame[link_key(link)].present[at]
        if self.side.is_mutual:
            chosen = self._paired(at[is_linked], turn)[at]
        weights = self._parents.frame[count_key(link)].numbers + LAST_RESORT + turn
        for traits, climb in () if self.side.is_mutual else self._attempts(turn):
            if len(lacking := np.flatnonzero(is_linked & (chosen < 0))):
                chosen[lacking] = self._among_alike(at[lacking], traits, climb, weights)
        lacking = np.flatnonzero(is_linked & (chosen < 0) & (not self.side.is_nullable))
        if link.child == link.parent:
            chosen[lacking] = at[lacking]
        elif self.side.groups and len(lacking):  # Its group has no parent, and it must have one.
            anywhere = replace(self, side=self.side.model_copy(update={"groups": []}), _lines={})
            chosen[lacking] = anywhere.choose(at[lacking], turn)
        return chosen

    def _paired(self, free: np.ndarray, turn: int) -> np.ndarray:
        """Each row's partner. Half of the `free` rows choose among the others, again and again.
        Those that no partner has suited for many turns stay single."""
        partners = np.full(len(self.rows.owners), -1)
        for traits, _ in self._attempts(0) if turn < TURNS_FOR_A_TRAIT else ():
            for _ in range(PAIRING_ROUNDS):
                if len(free := free[partners[free] < 0]) < 2:
                    return partners
                asking, asked = np.array_split(self.rng.permutation(free), 2)
                weights = np.bincount(asked, minlength=len(partners))
                found = self._among_alike(asking, traits, 1, weights)
                is_pair = (looked_up(weights, found, 0) > 0) & ~repeats(found)
                partners[asking[is_pair]], partners[found[is_pair]] = (
                    found[is_pair],
                    asking[is_pair],
                )
        return partners

    def _attempts(self, turn: int) -> Iterator[tuple[int, int]]:
        """How many traits must match, and how many levels up the parent is."""
        most = max(len(self.side.traits) - turn // TURNS_FOR_A_TRAIT, 0)
        yield from ((traits, 1) for traits in range(most, -1, -1))
        for power in range(int(self._levels.max(initial=0)).bit_length()):
            yield 0, 2 << power

    def _among_alike(
        self, at: np.ndarray, traits: int, climb: int, weights: np.ndarray
    ) -> np.ndarray:
        own = [codes[at] for codes in self._wanted[: traits + 1]]
        if self.side.has_levels:
            own.append(np.where(self._levels[at] > 0, np.maximum(self._levels[at] - climb, 0), -1))
        (kinds, order, line), wanted = self._line(traits), joint(own)
        starts = np.searchsorted(kinds, wanted) * self._span
        first, last, in_time = (
            np.searchsorted(line, starts + end) for end in (0, self._span, self._times[0][at] + 1)
        )
        # If none was there in time, the earliest.
        is_last_attempt = not traits and self.side.link.child != self.side.link.parent
        last = np.clip(first + is_last_attempt, in_time, last)
        running = np.concatenate([[0], np.cumsum(weights[order])])
        spots = running[first] + self._luck(starts) * (running[last] - running[first])
        chosen = np.clip(np.searchsorted(running, spots, "right") - 1, first, last - 1)
        is_found = (last > first) & (wanted >= 0) & np.isin(wanted, kinds)
        return looked_up(order, np.where(is_found, chosen, -1), -1)

    def _luck(self, kinds: np.ndarray) -> np.ndarray:
        """Evenly spaced among rows that want the same, so that each parent gets its number."""
        order, ranks = np.argsort(self.rng.permutation(len(kinds))), np.zeros(len(kinds))
        ranks[order] = places(kinds[order])
        _, own, counts = np.unique(kinds, return_inverse=True, return_counts=True)
        return np.asarray((ranks + self.rng.random(len(counts))[own]) / counts[own])

    def _line(self, traits: int) -> tuple[np.ndarray, ...]:
        """The kinds of parent, the parents by kind and then time, and their places in that line."""
        if traits not in self._lines:
            codes = self._offered[: traits + 1] + [self._levels] * self.side.has_levels
            kinds, own = np.unique(joint(codes), return_inverse=True)
            order = np.argsort(line := own * self._span + self._times[1], kind="stable")
            self._lines[traits] = kinds, order, line[order]
        return self._lines[traits]

    @cached_property
    def _parents(self) -> JoinedRows:
        return rows_of(self.rows, self.side.link.parent)

    @property
    def _span(self) -> int:
        return len(self.rows.owners) + len(self._parents.owners)

    @cached_property
    def _wanted(self) -> list[np.ndarray]:
        drawn = (self.rows.frame[trait_key(self.side.link, name)] for name in self.side.traits)
        return [self._scope(self.rows, 0), *(np.where(d.present, d.numbers, -1) for d in drawn)]

    @cached_property
    def _offered(self) -> list[np.ndarray]:
        traits = Traits(self.dataset.fitted_tables, self.dataset.public_tables)
        found = traits.of(self._parents) if self.side.traits else {}
        return [self._scope(self._parents, 1), *(found[name] for name in self.side.traits)]

    def _scope(self, rows: JoinedRows, end: int) -> np.ndarray:
        """A row may point only at one with the same number."""
        groups = (pair[end].codes(rows) - ORPHAN for pair in self.side.shared)
        return joint([np.zeros(len(rows.owners), np.int64), *groups])

    @cached_property
    def _levels(self) -> np.ndarray:
        """Counted from 0 with none left out, though the top may have been too rare to learn."""
        if not self.side.has_levels:
            return np.zeros(0, int)
        link, frame = self.side.link, self.rows.frame
        drawn = np.maximum(frame[level_key(link)].numbers, self.side.is_nullable)
        found = np.unique(drawn * frame[link_key(link)].present, return_inverse=True)[1]
        if self.side.shared:  # Each group needs a top that was there in time for all its rows.
            order = np.lexsort([found, self._times[1], self._wanted[0]])
            order = order[(self.is_open | (found == 0))[order]]
            found[order[~repeats(self._wanted[0][order])]] = 0
        return found

    @cached_property
    def _times(self) -> tuple[np.ndarray, np.ndarray]:
        """Ranks of the children and of the parents. A child may point at one of no higher rank."""
        link, sizes = self.side.link, [len(self.rows.owners), len(self._parents.owners)]
        latest, since = (np.zeros(size, int) for size in sizes)
        bounds = (
            one
            for one in self.dataset.fitted_tables[link.child].stages[Stage.LINKING]
            if isinstance(one, Ordering) and split_key(one.lower)[0] == Join.along(link)
        )
        if bound := next(bounds, None):
            own, theirs = self.rows[bound.upper], self._parents[split_key(bound.lower)[1]]
            times = comparable(own.numbers, bound.upper_scale, theirs.numbers, bound.lower_scale)
            distinct, ranks = np.unique(np.concatenate(times), return_inverse=True)
            latest = np.where(own.present, ranks[: len(own)], len(distinct) - 1)
            since = np.where(theirs.present, ranks[len(own) :], 0)
        if link.child != link.parent or self.side.has_levels or self.side.is_mutual:
            return latest, since
        # Only earlier rows, so that nobody is their own boss's boss.
        order = np.argsort(since, kind="stable")
        ranks = np.argsort(order)
        return np.minimum(np.searchsorted(since[order], latest, "right"), ranks) - 1, ranks
