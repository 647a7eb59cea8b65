"""A history that keeps step with an earlier sibling's, as wages do with the seasons played."""

from collections.abc import Mapping

import numpy as np

from synth.columns.values import State, Values
from synth.constraints.counterparts import Counterpart
from synth.context.joined import Rows, values_at
from synth.context.keys import part_of, shown
from synth.context.tokens import ContextToken, count_token
from synth.dataset.tables import looked_up, places
from synth.storage.stored import Stored

# Of the leader's rows of one period, so many are tried as a row's match.
MAX_MATCHES = 8


class SharedColumn(Stored):
    """A column that often equals the leader's `source`."""

    column: str
    source: Counterpart

    @property
    def key(self) -> str:
        """The part that is 1 in the rows that take the leader's value."""
        return part_of(self.column, "as leader")

    def offered(self, leader: Rows, at: np.ndarray) -> Values:
        """The values of the leader's rows `at`; UNKNOWN where there is none to take."""
        values = self.source.read({self.source.key: values_at(leader.frame[self.source.key], at)})
        return values.marked(~values.present, State.UNKNOWN)

    def is_equal(self, own: Rows, leader: Rows, at: np.ndarray) -> np.ndarray:
        values = own.frame[self.column]
        return values.present & values.equals(self.offered(leader, at))


class Alignment(Stored):
    """Each row of `follower` goes with one row of `leader`: of its `period`, or else the last one
    before. A leader's row is drawn with the number of rows that go with it. Each of those sees it,
    and may take its period and the `shared` columns. With `needs_leader`, a parent with no row of
    the leader has none of the follower."""

    leader: str
    follower: str
    period: SharedColumn
    shared: list[SharedColumn] = []
    needs_leader: bool = False

    @property
    def count_key(self) -> str:
        return part_of(f"{self.follower}.{self.period.column}", "followers")

    @property
    def columns(self) -> list[SharedColumn]:
        return [self.period, *self.shared]

    def words(self) -> str:
        return f"{shown(self.period.column)} keeps step with that of {self.leader}"

    def matches(self, rows: Mapping[str, Rows]) -> np.ndarray:
        """The leader's row for each finished row, or -1 if its owner has none. They never fall."""
        own, leader = rows[self.follower], rows[self.leader]
        mine, theirs = self._positions(own, leader)
        low, high = (np.searchsorted(theirs, mine, side) for side in ("left", "right"))
        first, end = (np.searchsorted(leader.owners, own.owners, s) for s in ("left", "right"))
        tried = [np.minimum(low + step, high - 1) for step in range(MAX_MATCHES)]
        none = np.zeros(len(mine), int)
        scores = [sum((one.is_equal(own, leader, at) for one in self.shared), none) for at in tried]
        best = np.clip(np.choose(np.argmax(scores, 0), tried), first, end - 1)
        has_leader = (end > first) & (own.owners >= 0)
        return np.where(has_leader, np.maximum.accumulate(np.where(has_leader, best, -1)), -1)

    def parts(self, rows: Mapping[str, Rows], name: str) -> dict[str, Values]:
        """What is learned of it with the finished rows of `name`, which is one of its tables."""
        own, leader, at = rows[self.follower], rows[self.leader], self.matches(rows)
        if name == self.leader:
            counts = np.bincount(at[at >= 0], minlength=len(leader.owners))
            return {self.count_key: Values.of(counts)}
        flags = {one.key: one.is_equal(own, leader, at).astype(np.int64) for one in self.columns}
        is_exempt = (at < 0) & (not self.needs_leader)
        return {key: Values.of(own).marked(is_exempt, State.UNUSED) for key, own in flags.items()}

    def counts(self, leader: Rows, drawn: np.ndarray) -> np.ndarray:
        """The follower's rows for each owner. One with no leader's row has its `drawn` count."""
        sums = np.bincount(leader.owners, leader.frame[self.count_key].numbers, len(drawn))
        is_led = np.bincount(leader.owners, minlength=len(drawn)) > 0
        return np.where(is_led | self.needs_leader, sums, drawn).astype(int)

    def assigned(self, rows: Mapping[str, Rows]) -> np.ndarray:
        """The same as `matches`, from the leader's counts and the follower's owners alone."""
        owners, leader = rows[self.follower].owners, rows[self.leader]
        each = np.repeat(np.arange(len(leader.owners)), leader.frame[self.count_key].numbers)
        first, end = (np.searchsorted(leader.owners[each], owners, s) for s in ("left", "right"))
        at = first + places(owners)
        return looked_up(each, np.where((at < end) & (owners >= 0), at, -1), -1)

    def tokens(self, rows: Mapping[str, Rows]) -> dict[str, ContextToken]:
        """Each row's place among those of its leader's row, and then that row."""
        at, leader = self.assigned(rows), rows[self.leader].tokens
        told = {"place": count_token(places(at))}
        return told | {key: token.at(at) for key, token in leader.items()}

    def _positions(self, own: Rows, leader: Rows) -> list[np.ndarray]:
        """For both tables, numbers that rise with the owner and then the period. Nulls are last."""
        both = own.frame[self.period.column], self.period.source.read(leader.frame)
        periods, ranks = np.unique(np.concatenate([v.numbers for v in both]), return_inverse=True)
        ranks = np.where(np.concatenate([v.present for v in both]), ranks, len(periods))
        owners = np.concatenate([own.owners, leader.owners])
        return np.split(owners * (len(periods) + 1) + ranks, [len(own.owners)])
