"""Which carried rows stay, and which of the pool's join them, each with all that it owns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from synth.constraints.unique_sets import UniqueSet, codes_of, joint
from synth.fitted.table import FittedTable
from synth.release.continuity.balancing import Balancing, Claims
from synth.release.continuity.features import features
from synth.release.continuity.reading import judged
from synth.release.continuity.stack import ByTable, Stack

# Rows that must go are mixed with this many times as many at random, and with MIN_DECOYS at least.
# Past this share of the table, as many again are enough. Past the last, they are no few people's.
DECOYS, MIN_DECOYS, MAX_DECOY_SHARE, MANY = 4, 20, 0.03, 0.1


@dataclass(frozen=True)
class Choosing:
    """`is_faulty` are the carried rows that must go. `is_old` are the rows of no new period, by
    the histories' `times`. The share `drift` may be retired to follow the source; with None, rows
    are only replaced at random."""

    stack: Stack
    fitted: Mapping[str, FittedTable]
    is_faulty: ByTable
    is_old: ByTable
    times: Mapping[str, str | None]
    drift: float | None
    rng: np.random.Generator

    def chosen(self, top: str, count: int, retired: float) -> np.ndarray:
        """A mask of `top` that leaves `count` rows with no owner. At least the share `retired` of
        the carried ones go."""
        stack, is_loose = self.stack, self.stack.rows[top].owners < 0
        is_carried = is_loose & stack.is_carried[top]
        is_pool = is_loose & ~is_carried
        is_chosen = is_carried & ~stack.any_below(top, self.is_faulty)
        carried, allowed = int(is_carried.sum()), int(is_chosen.sum())
        if not is_pool.any():
            return is_chosen | ~is_loose
        most = min(allowed - decoys(carried - allowed, carried), round(carried * (1 - retired)))
        settled = self._settling(top, is_pool, count, min(most, count), carried)
        # Rows that go to make up a difference count among those that are owed.
        is_chosen = settled(is_chosen)
        staying = self.rng.permutation(np.flatnonzero(is_chosen & is_carried))
        if len(owed := staying[max(most, 0) :]):
            is_chosen[owed] = False
            is_chosen = settled(is_chosen)
        return np.asarray(is_chosen | ~is_loose)

    def _settling(
        self, top: str, is_pool: np.ndarray, count: int, most: int, carried: int
    ) -> Callable[[np.ndarray], np.ndarray]:
        stack, claims = self.stack, list(self._claims(top, count))
        # When the rows of a history fall is left to its new steps.
        summary = features(stack, self.fitted, top, self.is_old, without=self.times)
        if self.drift is not None:
            balancing = Balancing(summary, is_pool, claims, self.rng)
            return partial(
                balancing.balanced, count=count, least=most - round(self.drift * carried)
            )
        is_old = is_pool & ~stack.any_below(top, {n: ~own for n, own in self.is_old.items()})
        is_pool = is_old if is_old.sum() >= count else is_pool
        return partial(Balancing(summary, is_pool, claims, self.rng).resized, count=count)

    def _claims(self, top: str, count: int) -> Iterator[Claims]:
        for name in self.stack.graph.tree(top):
            holders = self.stack.lineage(name, top)
            for codes, is_required in self._unique_codes(name, count):
                rows = (codes >= 0) & (holders >= 0)
                dense = np.unique(codes[rows], return_inverse=True)[1]
                yield Claims(dense, holders[rows], is_required)

    def _unique_codes(self, name: str, count: int) -> Iterator[tuple[np.ndarray, bool]]:
        """A set with a private parent is kept within a family, or once that parent is chosen. One
        with a made-up id is kept once the ids are given out."""
        graph, fitted, rows = self.stack.graph, self.fitted[name], self.stack.rows[name]
        plan, made_up = fitted.transformer.plan, fitted.transformer.columns.fakers
        yield from ((codes_of(own), True) for own in judged(fitted, rows)[1].values())
        key = UniqueSet.key_of(graph, name)
        is_whole = key.members and set(key.names) == set(graph.tables[name].key)
        required = [UniqueSet(columns=one) for one in plan.unique] + [key] * bool(is_whole)
        found = [*plan.unique_sets, *fitted.unique_sets]
        for one in required + [one for one in found if one.is_kept_in(fitted.size * count)]:
            if one.is_public(graph) and not one.until and made_up.keys().isdisjoint(one.columns):
                linked = [self.stack.parents[link] for link in one.links]
                own = [codes_of(rows.frame[column]) for column in one.columns]
                yield joint([*linked, *own]), one in required


def decoys(faulty: int, rows: int) -> int:
    wanted = min(max(DECOYS * faulty, MIN_DECOYS), round(MAX_DECOY_SHARE * rows))
    return max(wanted, min(faulty, round(MANY * rows))) if faulty else 0
