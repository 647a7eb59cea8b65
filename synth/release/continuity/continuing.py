"""From the live release and today's model to the next release."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth.dataset.keys import Tables
from synth.release.continuity.choosing import Choosing
from synth.release.continuity.faults import breaking_relations, forbidden
from synth.release.continuity.growth import CannotContinue, Growth
from synth.release.continuity.histories import Borrowing, grown
from synth.release.continuity.keys import issued_keys, source_table
from synth.release.continuity.notes import notes, waiting_notes
from synth.release.continuity.periods import (
    Period,
    is_history,
    last_rows,
    new_period,
    without_expired,
)
from synth.release.continuity.reading import as_stack, read, unfolded
from synth.release.continuity.remade import Remade
from synth.release.continuity.sizes import Sizes
from synth.release.continuity.stack import ByTable, Stack, stacked
from synth.release.continuity.writing import written
from synth.sampling.families.sampler import FamilySampler
from synth.seeds import derive_rng
from synth.spec.shares import Shares
from synth.synthesizer.engine import Engine

MAX_CELLS = 50_000_000
"""Of a release's private tables. It is held in memory, with the pool."""
# The pool is whole samples, since each keeps the unique rules. A large release needs fewer.
MIN_SAMPLES, MAX_SAMPLES, POOL_ROWS = 2, 4, 100_000
MIN_KEPT = 0.5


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
    shares: Shares | None = None,
    remade: Remade | None = None,
) -> Continuation:
    """Of `source`, only the sizes and the `made_up_columns` are read. `issued` has the keys of
    earlier releases. At least the share `renewed` of the roots is replaced, even while waiting.
    `shares` are those of the live release, at which new rows are drawn too."""
    if remade and not engine.fitted.tables and not renewed:
        tables = remade.whole(is_waiting=growth.is_waiting)
        return Continuation(tables, growth.is_waiting, list(waiting_notes(growth)))
    engine = remade.carrying_engine() if remade else engine
    _check(engine, live, growth)
    rng, root, fitted = derive_rng(seed, "continuity"), engine.decisions.graph.root, engine.fitted
    issued = issued_keys(engine, live, issued or {})
    follows = not growth.is_waiting or renewed > 0
    stack, is_faulty = _candidates(engine, live, growth, source, issued, follows, shares, rng)
    sizes = Sizes(engine, live, source, growth, stack)
    periods = dict(_periods(engine, stack, sizes, rng))
    is_old = stack.descended({name: ~one.is_new for name, one in periods.items()})
    times = {name: one.column for name, one in periods.items()}
    drift = sizes.drift + renewed if follows else None
    choosing = Choosing(stack, fitted.tables, is_faulty, is_old, times, drift, rng)
    retired = max(renewed, 0 if growth.is_waiting else growth.lost)
    is_chosen = stack.descended(
        {n: choosing.chosen(n, sizes.loose(n), retired * (n == root)) for n in stack.rows}
    )
    faulty = int(stack.any_below(root, is_faulty).sum())
    _check_kept(stack.is_carried[root], is_chosen[root], faulty, renewed)
    told = list(notes(engine, growth, stack, is_chosen, faulty))
    if times and not growth.is_waiting and isinstance(engine.sampler, FamilySampler):
        steps = Borrowing(stack, fitted.tables, is_chosen, is_old, rng).steps(times, sizes)
        stack = grown(engine.sampler, stack, is_chosen, steps, rng)
    else:
        stack = stack.kept(is_chosen)
    tables = written(engine, stack, issued, rng, remade.is_new if remade else None)
    return Continuation(tables, growth.is_waiting, told)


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
        raise CannotContinue("the tables are too small to learn from, and their rows fail a check")
    schemas = engine.schemas
    if live.keys() != schemas.keys() or any(live[n].schema != s for n, s in schemas.items()):
        raise CannotContinue("the tables' columns or types have changed")
    widths = (
        own.size * len(own.transformer.columns.formats) for own in engine.fitted.tables.values()
    )
    carried = sum(math.prod(live[name].shape) for name in engine.decisions.private)
    if max(growth.roots * sum(widths), carried) > MAX_CELLS:
        raise CannotContinue(f"it has more than {MAX_CELLS:,} cells")


def _check_kept(is_carried: np.ndarray, is_chosen: np.ndarray, faulty: int, renewed: float) -> None:
    most = min(is_carried.sum(), is_chosen.sum()) * (1 - renewed)
    if (is_carried & is_chosen).sum() < MIN_KEPT * most:
        cause = "are no longer allowed" if 4 * faulty > is_carried.sum() else "have drifted"
        raise CannotContinue(f"too many of the live release's rows {cause}")


def _candidates(
    engine: Engine,
    live: Tables,
    growth: Growth,
    source: Tables,
    issued: Tables,
    follows: bool,
    shares: Shares | None,
    rng: np.random.Generator,
) -> tuple[Stack, ByTable]:
    """The carried rows and then the pool's, and which of the former must go."""
    whole = unfolded(engine, live)
    carried = read(engine, current := without_expired(engine, whole))
    roots = len(whole.tables[whole.graph.root]) if growth.is_waiting else growth.roots
    samples = np.clip(POOL_ROWS // max(roots * engine.rows_per_root, 1), MIN_SAMPLES, MAX_SAMPLES)
    parts, faults = [as_stack(engine, carried, rng, is_carried=True)], {}
    for seed in rng.integers(2**63, size=int(samples)).tolist():
        drawn = read(engine, unfolded(engine, engine.sample(roots, seed=seed, shares=shares)))
        parts.append(as_stack(engine, drawn, rng, is_carried=False))
    for name, own in carried.items():
        real, earlier = (one.get(source_table(engine, name)) for one in (source, issued))
        faults[name] = forbidden(own, drawn[name], engine.decisions, real, earlier)
        # A few more people can make or break a found relation, and must not move rows.
        if follows or current is not whole:
            faults[name] |= breaking_relations(own, drawn[name])
    stack = stacked(parts)
    return stack, {
        name: np.pad(own, (0, stack.size(name) - len(own))) for name, own in faults.items()
    }


def _periods(
    engine: Engine, stack: Stack, sizes: Sizes, rng: np.random.Generator
) -> Iterator[tuple[str, Period]]:
    """Of each table whose histories have grown."""
    is_carried = stack.is_carried[stack.graph.root]
    scale = is_carried.sum() / (~is_carried).sum()
    for name in (name for name in stack.graph.tree(stack.graph.root) if is_history(engine, name)):
        if period := new_period(stack, name, engine.fitted.tables[name], scale):
            yield name, period
        elif share := sizes.lengthening(name):
            yield name, last_rows(stack, name, share, rng)
