"""Repair drawn rows that hold an excluded pair or break an ordering, by swaps between rows.

Drawing such rows again would thin out the rare values in them: a code that only women hold would
lose every draw that gave it to a man, and a high average every draw with a lower maximum. A swap
leaves each column's values just as they were.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from synth.columns.values import Allowed, Frame, Values
from synth.constraints.orderings import Ordering
from synth.constraints.plan import Plan
from synth.context.keys import column_of
from synth.fitted.transformer import Transformer
from synth.spec.columns import Role

ROUNDS = 4
# The rows to be repaired share this many looks at possible partners.
LOOKS = 50_000
MIN_PARTNERS, MAX_PARTNERS = 4, 256

Cells = dict[str, np.ndarray]
Partners = tuple[np.ndarray, np.ndarray]
"""For each row, some other rows, and how close each is, from 0 to 1."""


def repaired(
    transformer: Transformer,
    frame: Frame,
    is_valid: np.ndarray,
    rng: np.random.Generator,
    conditions: Mapping[str, Allowed] | None = None,
) -> tuple[dict[str, Values], np.ndarray]:
    """The rows, and which are valid, pass every constraint and hold no excluded pair.

    Only valid rows are changed, and they still meet the `conditions` afterwards.
    """
    plan, exclusions = transformer.plan, transformer.plan.exclusions
    is_valid = is_valid & _passes_unrepaired(plan, frame)
    if not exclusions.pairs and not plan.orderings:
        return dict(frame), is_valid
    own = {key: Values(one.numbers.copy(), one.states.copy()) for key, one in frame.items()}
    repairer = _Repairer(transformer, conditions or {}, own, exclusions.cells(own), is_valid, rng)
    # The column with more values moves first: a man gets another code, not the code another sex.
    names = sorted(exclusions.axes, key=lambda name: -exclusions.axes[name].size)
    ordered = [name for one in plan.orderings for name in (one.upper, one.lower)]
    faults = repairer.faults(own, repairer.cells)
    for _ in range(ROUNDS):
        for name in dict.fromkeys(ordered + names):
            if name not in exclusions.fixed:
                repairer.swap(name, faults)
    return own, is_valid & (faults == 0)


def _passes_unrepaired(plan: Plan, frame: Frame) -> np.ndarray:
    """The rows that pass the constraints which no swap repairs."""
    others = (one for one in (*plan.constraints, *plan.required) if not isinstance(one, Ordering))
    return np.all([one.holds(frame) for one in others], axis=0)


@dataclass
class _Repairer:
    transformer: Transformer
    conditions: Mapping[str, Allowed]
    frame: dict[str, Values]
    cells: Cells
    is_valid: np.ndarray
    rng: np.random.Generator

    def faults(self, frame: Frame, cells: Cells) -> np.ndarray:
        """How many excluded pairs each row holds, and how many orderings it breaks."""
        plan, counts = self.transformer.plan, np.zeros(len(next(iter(frame.values()))), np.int32)
        for name, sides in plan.exclusions.sides.items():
            for other, table in sides:
                if name < other:
                    counts += table[cells[name], cells[other]]
        for ordering in plan.orderings:
            counts += ~ordering.holds(frame)
        return counts

    def swap(self, name: str, faults: np.ndarray) -> None:
        """Swap the column between pairs of rows that then have fewer `faults` together."""
        rows = np.flatnonzero(self.is_valid & (faults > 0))
        rows = rows[self._faults_with(name, rows, rows) > 0] if len(rows) else rows
        if not len(rows) or not len(pairs := self._pairs(name, self.rng.permutation(rows))):
            return
        takers, givers = pairs.ravel(), pairs[:, ::-1].ravel()
        frame, is_valid = self._rejoined(name, takers, givers)
        cells = self.transformer.plan.exclusions.cells(frame)
        left = self.faults(frame, cells)
        if name in cells:
            is_valid &= cells[name] == self.cells[name][givers]
        is_better = (left - faults[takers]).reshape(-1, 2).sum(1) < 0
        kept = np.repeat(is_better & is_valid.reshape(-1, 2).all(1), 2)
        changed = takers[kept]
        faults[changed] = left[kept]
        for key, values in frame.items():
            self.frame[key] = _written_into(self.frame[key], changed, values[kept])
        for key in cells:
            self.cells[key][changed] = cells[key][kept]

    def _pairs(self, name: str, rows: np.ndarray) -> np.ndarray:
        """(pairs, 2): rows, each with a partner. Of the partners that would do, the closest is
        taken, so that the value suits the rest of its new row."""
        count = int(np.clip(LOOKS // len(rows), MIN_PARTNERS, MAX_PARTNERS))
        own, treatments = rows[:, None], self.transformer.columns.treatments
        is_number = name not in self.cells or any(
            t.name == name and t.role in (Role.NUMBER, Role.TIME) for t in treatments
        )
        others, closeness = (
            self._near_in_value(name, own, count) if is_number else self._any_rows(own, count)
        )
        before = self._faults_with(name, own, own) + self._faults_with(name, others, others)
        gain = before - self._faults_with(name, own, others) - self._faults_with(name, others, own)
        best = np.arange(len(rows)), (2 * (gain > 0) + closeness).argmax(1)
        pairs = np.stack([rows, others[best]], 1)[gain[best] > 0]
        is_first = np.zeros(pairs.size, bool)
        is_first[np.unique(pairs, return_index=True)[1]] = True
        return pairs[is_first.reshape(-1, 2).all(1)]

    def _near_in_value(self, name: str, own: np.ndarray, count: int) -> Partners:
        """A number that moves only a little keeps its links to the other columns. Distances in
        rank are spread over all scales, since many rows may share the row's own value."""
        values, valid = self.frame[name], np.flatnonzero(self.is_valid)
        rising = valid[np.lexsort((values.numbers[valid], values.states[valid]))]
        ranks = np.zeros(len(values), int)
        ranks[rising] = np.arange(len(rising))
        shape = len(own), count
        steps = self.rng.choice([-1, 1], shape) * len(rising) ** self.rng.random(shape)
        places = abs(ranks[own] + steps.astype(int))
        places = np.minimum(places, 2 * len(rising) - 1 - places)
        # Equal values are equally close, or all rows would want the partner at their edge.
        levels = np.cumsum(np.diff(values.numbers[rising], prepend=0) != 0) / len(rising)
        return rising[places], 1 - abs(levels[places] - levels[ranks[own]])

    def _any_rows(self, own: np.ndarray, count: int) -> Partners:
        """They are as close as the share of cells that they have in common with the row."""
        others = self.rng.choice(np.flatnonzero(self.is_valid), (len(own), count))
        return others, np.mean([cells[own] == cells[others] for cells in self.cells.values()], 0)

    def _faults_with(self, name: str, takers: np.ndarray, givers: np.ndarray) -> np.ndarray:
        """The faults of this column that `takers` would have with the `givers`' value."""
        plan, (takers, givers) = self.transformer.plan, np.broadcast_arrays(takers, givers)
        counts = np.zeros(takers.shape, np.int32)
        for other, table in plan.exclusions.sides.get(name, ()):
            counts += table[self.cells[name][givers], self.cells[other][takers]]
        for ordering in plan.orderings:
            if name in (ends := (ordering.lower, ordering.upper)):
                pair = {n: self.frame[n][(givers if n == name else takers).ravel()] for n in ends}
                counts += ~ordering.holds(pair).reshape(counts.shape)
        return counts

    def _rejoined(
        self, name: str, takers: np.ndarray, givers: np.ndarray
    ) -> tuple[Frame, np.ndarray]:
        """The `takers` with the column's parts from the `givers`, and all that follows rebuilt."""
        plan = self.transformer.plan
        rebuilt = {rewrite.column for rewrite in plan.rewrites}
        frame, is_valid = plan.join(
            {
                key: values[givers if column_of(key) == name else takers]
                for key, values in self.frame.items()
                if key not in rebuilt
            }
        )
        frame = self.transformer.columns.rounded(frame)
        met = [allowed.meets(frame[key]) for key, allowed in self.conditions.items()]
        return frame, np.logical_and.reduce([is_valid, *met]) & _passes_unrepaired(plan, frame)


def _written_into(values: Values, rows: np.ndarray, new: Values) -> Values:
    """Changes the arrays in place, unless the new numbers need a wider type."""
    numbers = values.numbers.astype(np.result_type(values.numbers, new.numbers), copy=False)
    numbers[rows], values.states[rows] = new.numbers, new.states
    return Values(numbers, values.states)
