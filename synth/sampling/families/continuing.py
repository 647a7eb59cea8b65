"""Draw the next rows of families that exist: the networks read the settled rows, and go on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from synth.columns.values import Allowed, State, Values
from synth.context.joined import Rows, values_at
from synth.dataset.tables import looked_up, places
from synth.sampling.families.drawing import Families, FamilyDraw, selected
from synth.sampling.families.rows import Given, TableDraw


@dataclass(frozen=True, kw_only=True)
class ContinuedDraw(FamilyDraw):
    """`known` has the settled rows, and after each owner's the places of those that are to follow,
    with what is known of them. The children of a new row are drawn as in any family."""

    known: Mapping[str, Rows]
    is_settled: Mapping[str, np.ndarray]
    _origins: dict[str, np.ndarray] = field(default_factory=dict)

    def continued(self, top: str) -> tuple[Families, dict[str, np.ndarray]]:
        """The families that could be continued, and each row's number in `known`; -1 if new."""
        rows, is_whole = self._attempt(top, self._started(top, len(self.known[top].owners)))
        for name in self.dataset.graph.tree(top):
            lost = np.setdiff1d(np.flatnonzero(self.is_settled[name]), self._origins[name])
            is_whole[self.dataset.lineage(name, top, self.known)[lost]] = False
        origins = {
            name: self._origins[name][is_whole[self.dataset.lineage(name, top, rows)]]
            for name in self.dataset.graph.tree(top)
        }
        return self._kept(rows, top, is_whole), origins

    def _tops(self, name: str, count: int, rows: Families) -> Rows:
        rows[name] = Rows(np.full(count, -1))
        return self._filled(name, np.arange(count), rows)

    def _children(self, name: str, counts: np.ndarray, rows: Families) -> Rows:
        above, theirs = (
            self._origins[self.dataset.graph.owner(name) or name],
            self.known[name].owners,
        )
        first, end = (np.searchsorted(theirs, above, side) for side in ("left", "right"))
        owners = np.repeat(np.arange(len(counts)), np.maximum(counts, end - first))
        at = first[owners] + places(owners)
        rows[name] = Rows(owners)
        return self._filled(name, np.where(at < end[owners], at, -1), rows)

    def _filled(self, name: str, at: np.ndarray, rows: Families) -> Rows:
        frame = {key: _known(values, at) for key, values in self.known[name].frame.items()}
        given = Given(frame, looked_up(self.is_settled[name], at, False))
        network, taken, conditions = self.networks.get(name), self.taken[name], dict[str, Allowed]()
        is_made = TableDraw(
            self.dataset, name, rows, network, taken, self.rng, conditions, given
        ).fill()
        self._origins[name] = np.where(given.is_settled, at, -1)[is_made]
        return selected(rows[name], is_made)


def _known(values: Values, at: np.ndarray) -> Values:
    return values_at(values, at).marked(at < 0, State.UNKNOWN)
