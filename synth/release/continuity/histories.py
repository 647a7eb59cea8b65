"""Grow the histories that are carried.

Each carried owner borrows the future of a like owner in the pool: how many rows follow, and when.
The networks then read its carried rows, and draw all else of the new ones to suit them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.tree import DecisionTreeRegressor

from synth.columns.values import State, Values
from synth.constraints.unique import TakenCombinations
from synth.context.joined import JoinedRows, Rows, values_at
from synth.context.keys import column_of, split_key
from synth.dataset.keys import ORPHAN
from synth.dataset.tables import looked_up, places, taken_rows
from synth.fitted.table import FittedTable, Stage, count_key
from synth.release.continuity.features import features, from_children
from synth.release.continuity.reading import judged, late_columns, with_typed
from synth.release.continuity.sizes import Sizes
from synth.release.continuity.stack import ByTable, Stack, stacked
from synth.sampling.families.continuing import ContinuedDraw
from synth.sampling.families.drawing import selected
from synth.sampling.families.sampler import FamilySampler

MIN_ALIKE = 20
DONORS = 32
# To reach the wanted number, a donor's odds are raised to at most this power of its new rows.
MAX_TILT = 4.0


class Steps(NamedTuple):
    """Rows of the pool, and for each the carried owner that is to get one like it at its `time`."""

    donors: np.ndarray
    owners: np.ndarray
    time: str | None


@dataclass(frozen=True)
class Borrowing:
    stack: Stack
    fitted: Mapping[str, FittedTable]
    is_chosen: ByTable
    is_old: ByTable
    rng: np.random.Generator

    def steps(self, times: Mapping[str, str | None], sizes: Sizes) -> dict[str, Steps]:
        """For each table that grows. A follower has none of its own: it grows with its leader."""
        found = {}
        for name in (name for name in times if not self.fitted[name].alignment(name)):
            # The new steps of an ancestor bring rows too, and nobody knows yet how many.
            is_alone = times.keys().isdisjoint(self.stack.graph.ancestors(name))
            size = sizes.owned(name) if is_alone else None
            wanted = None if size is None else size - self.is_chosen[name].sum()
            found[name] = self._steps(name, times[name], wanted)
        return found

    def _steps(self, name: str, time: str | None, wanted: float | None) -> Steps:
        """About `wanted` rows if that is given, and else as many as the pool's owners get."""
        stack, link = self.stack, self.stack.graph.owning[name]
        assert link
        owner = link.parent
        owners, is_ours = stack.rows[name].owners, stack.is_carried[name]
        is_family = stack.lineage(owner, stack.graph.root) >= 0
        takers = np.flatnonzero(stack.is_carried[owner] & self.is_chosen[owner] & is_family)
        givers = np.flatnonzero(~stack.is_carried[owner] & self.is_old[owner])
        new = np.flatnonzero(~self.is_old[name] & ~is_ours & (owners >= 0))
        new = new[np.argsort(owners[new], kind="stable")]
        counts = np.bincount(owners[new], minlength=stack.size(owner))
        if not len(takers) or not len(givers):
            return Steps(new[:0], new[:0], time)
        donors = self._tilted(self._alike(owner, takers, givers, counts), counts, wanted)
        taking = np.repeat(takers, counts[donors])
        rows = new[np.repeat(np.searchsorted(owners[new], donors), counts[donors]) + places(taking)]
        had = np.bincount(owners[owners >= 0], minlength=len(counts))[taking]
        fits = had + places(taking) < self.fitted[owner].ends(count_key(link))[1]
        if time:
            times, last = stack.rows[name].frame[time].numbers, np.full(len(counts), -1)
            last[owners[is_ours & (owners >= 0)]] = np.flatnonzero(is_ours & (owners >= 0))
            fits &= times[rows] >= looked_up(times, last[taking], times[rows])
        return Steps(rows[fits], taking[fits], time)

    def _alike(
        self, owner: str, takers: np.ndarray, givers: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """(takers, DONORS): givers that are like each in what foretells the number of new rows."""
        summary = features(self.stack, self.fitted, owner, self.is_old)
        tree = DecisionTreeRegressor(min_samples_leaf=MIN_ALIKE, random_state=0)
        leaves = tree.fit(summary[givers], np.sqrt(counts[givers])).apply(summary)
        givers = givers[np.argsort(leaves[givers], kind="stable")]
        low, high = (
            np.searchsorted(leaves[givers], leaves[takers], s)[:, None] for s in ("left", "right")
        )
        return givers[self.rng.integers(low, high, size=(len(takers), DONORS))]

    def _tilted(self, donors: np.ndarray, counts: np.ndarray, wanted: float | None) -> np.ndarray:
        """One donor for each taker. A model of histories is least sure of their last days."""
        luck, sizes = self.rng.gumbel(size=donors.shape), np.log1p(counts[donors])
        low, high = (0.0, 0.0) if wanted is None else (-MAX_TILT, MAX_TILT)
        for _ in range(12):
            tilt = (low + high) / 2
            chosen = donors[np.arange(len(donors)), (luck + tilt * sizes).argmax(1)]
            low, high = (tilt, high) if counts[chosen].sum() < (wanted or 0) else (low, tilt)
        return np.asarray(chosen)


def grown(
    sampler: FamilySampler,
    stack: Stack,
    is_chosen: ByTable,
    steps: Mapping[str, Steps],
    rng: np.random.Generator,
) -> Stack:
    """The chosen rows and their new steps. A family that cannot go on stays as it was."""
    dataset, graph = sampler.fitted_dataset, stack.graph
    known, numbers = _known(dataset.fitted_tables, stack, steps)
    if not known.size(graph.root):
        return stack.kept(is_chosen)
    taken = {
        n: _taken(own, stack.rows[n], is_chosen[n]) for n, own in dataset.fitted_tables.items()
    }
    drawn, origins = ContinuedDraw(
        dataset, sampler.networks, taken, rng, known=known.rows, is_settled=known.is_carried
    ).continued(graph.root)
    none = stack.taken({name: np.zeros(0, int) for name in stack.rows})[0]
    tables, rows, at = dict(none.tables), dict(none.rows), dict[str, np.ndarray]()
    for name in graph.tree(graph.root):
        fitted, is_new = dataset.fitted_tables[name], origins[name] < 0
        at[name] = looked_up(numbers[name], origins[name], stack.size(name) + is_new.cumsum() - 1)
        settled = selected(drawn[name], ~is_new).frame
        stack = _with_totals(stack, name, fitted, at[name][~is_new], settled)
        if is_new.any():
            new = selected(drawn[name], is_new)
            rows[name] = Rows(at[graph.owner(name) or name][new.owners], new.frame)
            tables[name] = _written(stack, name, fitted, rows[name], rng)
    parents = {link: np.full(len(rows[link.child].owners), ORPHAN) for link in stack.parents}
    marks = {name: np.zeros(len(own.owners), bool) for name, own in rows.items()}
    both = stacked([stack, Stack(graph, tables, rows, parents, marks)], is_numbered=True)
    return both.kept({name: np.append(is_chosen[name], ~marks[name]) for name in marks})


def _taken(fitted: FittedTable, rows: Rows, is_chosen: np.ndarray) -> TakenCombinations:
    taken = fitted.transformer.plan.taken_combinations(0, 1)
    taken.admit(rows.frame | judged(fitted, rows)[1], np.flatnonzero(is_chosen), len(is_chosen))
    return taken


def _written(
    stack: Stack, name: str, fitted: FittedTable, rows: Rows, rng: np.random.Generator
) -> pa.Table:
    """Another row's late links tell only which are null. They are chosen again."""
    count, others = len(rows.owners), stack.tables[name]
    table = fitted.transformer.columns.write(rows.frame, 0, count, int(rng.integers(2**63)))
    for column in late_columns(stack.graph, name):
        cells = taken_rows(others[column], rng.integers(len(others), size=count))
        table = table.append_column(others.field(column), cells)
    return table


def _known(
    fitted: Mapping[str, FittedTable], stack: Stack, steps: Mapping[str, Steps]
) -> tuple[Stack, ByTable]:
    """The families that grow, with a place for each new step, and each row's number in `stack`."""
    graph, none = stack.graph, Steps(np.zeros(0, int), np.zeros(0, int), None)
    masks = {name: own.owners >= 0 for name, own in stack.rows.items()}
    for name, own in steps.items():
        masks[graph.root][stack.lineage(graph.owner(name) or name, graph.root)[own.owners]] = True
    at, owners = {}, {}
    for name, is_settled in stack.descended(masks).items():
        at[name] = np.append(np.flatnonzero(is_settled), steps.get(name, none).donors)
        owners[name] = np.append(stack.rows[name].owners[is_settled], steps.get(name, none).owners)
    known, orders = stack.taken(at, owners)
    for name in reversed(graph.tree(graph.root)):
        _plan_totals(known, name, fitted[name])
    for name, own in steps.items():
        _plan_steps(known, name, fitted[name], own.time)
    return known, {name: at[name][order] for name, order in orders.items()}


def _plan_totals(known: Stack, name: str, fitted: FittedTable) -> None:
    """A network draws rows to suit their owner's totals and last dates. So for now those count the
    donors' rows: the old ones would leave no room for more."""
    frame, joined = known.rows[name].frame, JoinedRows(known.graph, name, known.rows)
    for total in fitted.stages[Stage.AFTER_CHILDREN]:
        own, (join, _) = frame[total.column], split_key(total.sources[0])
        if join and join.table in known.graph.owned(name):  # It may be null for want of any row.
            owners, had = known.rows[join.table].owners, known.is_carried[join.table]
            is_first = np.isin(np.arange(len(own)), np.setdiff1d(owners, owners[had]))
            frame[total.column] = own.marked(is_first, State.PRESENT)
        values = own.replaced(known.is_carried[name], total.applied(joined))
        frame |= {total.column: values} | fitted.parts_of(total.column, values, frame)


def _plan_steps(known: Stack, name: str, fitted: FittedTable, time: str | None) -> None:
    """Tell the owners their new counts. Of a donor's row keep the time, as a step from the last."""
    link, own = known.graph.owning[name], known.rows[name]
    assert link
    counts = np.bincount(own.owners, minlength=known.size(link.parent))
    known.rows[link.parent].frame[count_key(link)] = Values.of(counts)
    joined = JoinedRows(known.graph, name, known.rows)
    for step in (step for step in fitted.steps if step.column == time):
        own.frame |= step.split(own.frame[step.column], step.base(joined))
    for one in (one for one in fitted.number_steps if one.column == time):
        values = own.frame[one.column]
        own.frame[one.key] = one.split(values, one.bases(values, joined.places))
    for key in (key for key in own.frame if column_of(key) != time):
        own.frame[key] = own.frame[key].marked(~known.is_carried[name], State.UNKNOWN)


def _with_totals(
    stack: Stack, name: str, fitted: FittedTable, at: np.ndarray, frame: Mapping[str, Values]
) -> Stack:
    """A carried row keeps its key when its children add up to more."""
    columns = fitted.transformer.columns
    old, typed = dict(stack.rows[name].frame), {}
    rows = np.full(stack.size(name), -1)
    rows[at] = np.arange(len(at))
    is_changed = np.zeros(len(rows), bool)
    for column in from_children(fitted):
        values = old[column].replaced(rows >= 0, values_at(frame[column], rows))
        is_changed |= ~values.equals(old[column])
        old[column] = values
        typed[column] = columns.formats[column].write(
            values, columns.output_schema.field(column).type
        )
    table = with_typed(columns, stack.tables[name], typed, is_changed)
    return replace(
        stack,
        tables=stack.tables | {name: table},
        rows=stack.rows | {name: Rows(stack.rows[name].owners, old)},
    )
