"""From the live release and today's model to the next release."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from synth.dataset.keys import Tables
from synth.encoding.categories import CategoryFormat
from synth.release.continuity.choosing import Choosing
from synth.release.continuity.faults import breaking_relations, forbidden
from synth.release.continuity.growth import MIN_PEOPLE, CannotContinue, Growth
from synth.release.continuity.histories import Borrowing, grown, last_rows
from synth.release.continuity.keys import issued_keys, source_table
from synth.release.continuity.periods import is_history, new_period, without_expired
from synth.release.continuity.reading import as_stack, read, unfolded
from synth.release.continuity.stack import ByTable, Stack, stacked
from synth.release.continuity.writing import written
from synth.sampling.families.sampler import FamilySampler
from synth.seeds import derive_rng, derive_seed
from synth.synthesizer.engine import Engine

MAX_CELLS = 50_000_000
"""Of a release's private tables. It is held in memory, with the pool."""
# The pool is whole samples, since each keeps the unique rules. A large release needs fewer.
MIN_SAMPLES, MAX_SAMPLES, POOL_ROWS = 2, 4, 100_000
MIN_KEPT = 0.5
# Drift may retire this many times the share of the source's rows that changed. Any difference
# beyond that lies between two fits, and not between two sources.
MAX_DRIFT = 1.5
# A table's growth may be this much above or below the source's, to work off an error in its size.
CATCH_UP = 0.15


@dataclass(frozen=True)
class Continuation:
    tables: dict[str, pa.Table]
    is_waiting: bool
    """Too few people have joined or left, so nothing has changed for growth."""
    notes: list[str]
    """For the log. They quote no cell."""


def continued(
    engine: Engine,
    live: Tables,
    growth: Growth,
    *,
    source: Tables,
    issued: Tables | None = None,
    seed: int,
    renewed: float = 0.0,
) -> Continuation:
    """Of `source`, only the sizes and the `made_up_columns` are read. `issued` has the keys of
    earlier releases. At least the share `renewed` of the roots is replaced, even while waiting."""
    _check(engine, live, growth)
    step = _Step(engine, live, growth, source, seed, renewed)
    tables = written(engine, step.chosen(), issued_keys(engine, live, issued or {}), step.rng)
    return Continuation(tables, growth.is_waiting, step.notes)


def with_unissued_keys(
    engine: Engine, tables: Tables, issued: Tables, seed: int
) -> dict[str, pa.Table]:
    """A fresh sample, with keys that no earlier release had."""
    if not engine.fitted.tables:
        return dict(tables)
    rng = derive_rng(seed, "unissued keys")
    stack = as_stack(engine, read(engine, unfolded(engine, tables)), rng, is_carried=False)
    return written(engine, stack, issued, rng)


def _check(engine: Engine, live: Tables, growth: Growth) -> None:
    if not engine.fitted.tables:
        raise CannotContinue("its tables are too small to learn from")
    schemas = engine.schemas
    if live.keys() != schemas.keys() or any(live[n].schema != s for n, s in schemas.items()):
        raise CannotContinue("the tables' columns or types have changed")
    if (
        max(
            _cells(engine, growth.roots),
            sum(math.prod(live[n].shape) for n in engine.decisions.private),
        )
        > MAX_CELLS
    ):
        raise CannotContinue(f"it has more than {MAX_CELLS:,} cells")


def _cells(engine: Engine, roots: int) -> float:
    tables = engine.fitted.tables.values()
    return roots * sum(own.size * len(own.transformer.columns.formats) for own in tables)


@dataclass
class _Step:
    engine: Engine
    live: Tables
    growth: Growth
    source: Tables
    seed: int
    renewed: float
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rng = derive_rng(self.seed, "continuity")
        self._graph, self._fitted = self.engine.decisions.graph, self.engine.fitted.tables
        self._follows = not self.growth.is_waiting or self.renewed > 0
        self._stack, self._is_faulty = self._candidates()

    def chosen(self) -> Stack:
        stack, root = self._stack, self._graph.root
        news = dict(self._new_rows())
        is_old = stack.descended({name: ~is_new for name, (_, is_new) in news.items()})
        times = {name: time for name, (time, _) in news.items()}
        drift = MAX_DRIFT * self._changed() + self.renewed if self._follows else None
        choosing = Choosing(stack, self._fitted, self._is_faulty, is_old, times, drift, self.rng)
        retired = {root: max(self.renewed, 0 if self.growth.is_waiting else self.growth.lost)}
        masks = {
            name: choosing.chosen(name, self._loose(name), retired.get(name, 0))
            for name in self._graph.drawing_order
        }
        is_chosen = stack.descended(masks)
        self._report(is_chosen)
        if not (news and self._follows and isinstance(self.engine.sampler, FamilySampler)):
            return stack.kept(is_chosen)
        borrowing = Borrowing(stack, self._fitted, is_chosen, is_old, self.rng)
        steps = {
            name: borrowing.steps(name, time, self._lacking(name, is_chosen, news.keys()))
            for name, time in times.items()
            if not self._fitted[name].alignment(name)  # A follower grows with its leader.
        }
        return grown(self.engine.sampler, stack, is_chosen, steps, self.rng)

    def _candidates(self) -> tuple[Stack, ByTable]:
        """The carried rows and then the pool's, and which of the former must go."""
        engine, root = self.engine, self._graph.root
        carried = read(engine, without_expired(engine, unfolded(engine, self.live)))
        roots = len(carried[root].owners) if self.growth.is_waiting else self.growth.roots
        samples = POOL_ROWS // max(roots * engine.rows_per_root, 1)
        self._samples = int(np.clip(samples, MIN_SAMPLES, MAX_SAMPLES))
        parts, faults = [as_stack(engine, carried, self.rng, is_carried=True)], {}
        for at in range(self._samples):
            sample = engine.sample(roots, seed=derive_seed(self.seed, "pool", at))
            drawn = read(engine, unfolded(engine, sample))
            parts.append(as_stack(engine, drawn, self.rng, is_carried=False))
        for name, own in carried.items():
            real = self.source.get(source_table(engine, name))
            faults[name] = forbidden(own, drawn[name], engine.decisions, real)
            if self._follows:
                faults[name] |= breaking_relations(own, drawn[name])
        stack = stacked(parts)
        return stack, {n: np.pad(own, (0, stack.size(n) - len(own))) for n, own in faults.items()}

    def _changed(self) -> float:
        """At most this share of the source's rows differ. A cell that neither came nor went with
        its row may be the only one that changed in it."""
        before, private = self.growth.rows_before, self.engine.decisions.private
        widths = {name: len(self.engine.schemas[name]) for name in private}
        moved = self.growth.lost
        if before.keys() >= widths.keys() <= self.source.keys():
            then = sum(before[name] * width for name, width in widths.items())
            now = sum(len(self.source[name]) * width for name, width in widths.items())
            moved = max(moved, abs(now - then) / max(now, then))
        return moved + max(widths.values()) * max(self.growth.replaced - moved, 0)

    def _new_rows(self) -> Iterator[tuple[str, tuple[str | None, np.ndarray]]]:
        """For each table whose histories have grown, its time and which rows are the new ones."""
        stack, is_carried = self._stack, self._stack.is_carried[self._graph.root]
        scale = is_carried.sum() / (~is_carried).sum()
        for name in self._graph.tree(self._graph.root):
            if not is_history(self.engine, name):
                continue
            if period := new_period(stack, name, self._fitted[name], scale):
                yield name, period
            elif share := self._lengthening(name):
                yield name, (None, last_rows(stack, name, share, self.rng))

    def _lengthening(self, name: str) -> float:
        """The share of a table's rows by which it has outgrown its owner, beyond what new owners
        bring by chance."""
        stack, owner = self._stack, self._graph.owner(name) or name
        ours, theirs = self._ratio(name), self._ratio(owner)
        if ours is None or theirs is None or not self._follows:
            return 0.0
        owners = stack.rows[name].owners
        counts = np.bincount(owners[owners >= 0], minlength=stack.size(owner))
        counts = counts[stack.is_carried[owner]]
        turnover = abs(theirs - 1) + 2 * self.growth.lost
        chance = 3 * counts.std() * math.sqrt(turnover * len(counts)) + 1
        return 1 - theirs / ours if counts.sum() * (ours - theirs) > chance else 0.0

    def _ratio(self, name: str) -> float | None:
        """By how much the source's table has grown, if that is known."""
        if name == self._graph.root:
            return self.growth.roots / max(int(self._stack.is_carried[name].sum()), 1)
        before = self.growth.rows_before.get(name)
        return len(self.source[name]) / before if before and name in self.source else None

    def _loose(self, name: str) -> int:
        """How many rows with no owner the table is to have."""
        is_loose = self._stack.rows[name].owners < 0
        carried = int((is_loose & self._stack.is_carried[name]).sum())
        if self.growth.is_waiting:
            return carried
        if name == self._graph.root:
            return self.growth.roots
        drawn, ratio = (is_loose.sum() - carried) / self._samples, self._ratio(name)
        # Protection may have begun or ceased to allow such rows.
        return round(min(carried * ratio, 2 * drawn) if ratio and carried else drawn)

    def _lacking(self, name: str, is_chosen: ByTable, growing: Collection[str]) -> float | None:
        """How many new steps make the table grow as the source's did. New owners bring more."""
        ratio = self._ratio(name)
        if ratio is None or any(top in growing for top in self._graph.ancestors(name)):
            return None
        had, share = len(self.live[name]), self.growth.roots / self.engine.decisions.roots
        room = CATCH_UP * had * abs(ratio - 1)
        wanted = np.clip(len(self.source[name]) * share, had * ratio - room, had * ratio + room)
        return float(wanted - is_chosen[name].sum())

    def _report(self, is_chosen: ByTable) -> None:
        stack, root, growth = self._stack, self._graph.root, self.growth
        is_carried = stack.is_carried[root]
        faulty, kept = (
            stack.any_below(root, self._is_faulty).sum(),
            (is_chosen[root] & is_carried).sum(),
        )
        if kept < MIN_KEPT * min(is_carried.sum(), growth.roots) * (1 - self.renewed):
            cause = "are no longer allowed" if 4 * faulty > is_carried.sum() else "have drifted"
            raise CannotContinue(f"too many of the live release's rows {cause}")
        unit = "rows" if self.engine.decisions.is_flat else "families"
        if faulty:
            self.notes.append(
                f"{faulty:,} carried {unit} are not allowed by today's protection, rules or "
                "relations. They are retired, among others at random."
            )
        if growth.is_waiting and growth.people:
            self.notes.append(
                f"{growth.people:,} people have joined, left or changed. Growth, new periods and "
                f"new categories are waiting until {MIN_PEOPLE} have."
            )
        if growth.people and (waiting := list(self._waiting_columns(is_chosen))):
            self.notes.append(
                f"Some categories of {', '.join(map(repr, waiting))} are not in the release yet. "
                "They are waiting until more people hold them."
            )

    def _waiting_columns(self, is_chosen: ByTable) -> Iterator[str]:
        for name, fitted in self._fitted.items():
            for column, format in fitted.transformer.columns.formats.items():
                values = self._stack.rows[name].frame[column]
                if isinstance(format, CategoryFormat):
                    drawn = values.numbers[values.present & ~self._stack.is_carried[name]]
                    if not np.isin(drawn, values.numbers[values.present & is_chosen[name]]).all():
                        yield column
