"""Figures that reach beyond one row: children, steps in time, and constraints across rows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from synth.columns.values import State, Values
from synth.constraints.base import Constraint, Label
from synth.context.keys import shown
from synth.context.steps import Step
from synth.dataset.keys import NULL, ORPHAN
from synth.fitted.table import count_key, link_key
from synth.fitting.context.parts import counted_links, extra_parts
from synth.fitting.context.real_rows import RealRows
from synth.metrics.families.dependence import lost_across, lost_in_time
from synth.metrics.families.second_parents import second_parent_scores
from synth.metrics.figures import Figure, Kind, LinkScore
from synth.metrics.noise import FALSE_ALARM, design_effect, most_share
from synth.metrics.relations import MAX_KEPT

# About how many such figures a database has, each of which may stray by chance.
TESTS = 20
MAX_OUT_OF_STEP = 0.01


class Sides(NamedTuple):
    """The same tables three times, all read as the training rows were fitted."""

    train: Mapping[str, RealRows]
    holdout: Mapping[str, RealRows]
    synthetic: Mapping[str, RealRows]


def link_scores(sides: Sides, name: str) -> Iterator[LinkScore]:
    real = sides.train[name]
    fitted, graph = real.fitted, real.dataset.graph
    three = [side[name] for side in sides]
    parts = [extra_parts(one, fitted) for one in three]

    def scored(
        kind: Kind, what: str, figure: Figure | None, *columns: str, words: str = ""
    ) -> list[LinkScore]:
        known = {"kind": kind, "name": what, "table": name, "columns": columns, "words": words}
        return [LinkScore.model_validate(known | {"figure": figure})] if figure else []

    for link in counted_links(graph, name):
        counts = [own[count_key(link)] for own in parts]
        kind: Kind = "second parent" if link in graph.side_links(link.child) else "shape"
        if kind == "second parent":
            counts[2] = _as_if_split(counts[2], real.parents[link])
        yield from scored(kind, "children for each parent", _distance(counts, three), str(link))
    for link in (side.link for side in fitted.links if side.link.parent in graph.public):
        figure = _distance([own[link_key(link)] for own in parts], three)
        whose = "a small table's" if link.parent in graph.small else "public"
        yield from scored("shape", f"popularity of {whose} rows", figure, *link.columns)
    copies = {copy.key: [copy.column] for copy in fitted.usual_copies}
    copies |= {side.copy_key: list(side.link.columns) for side in fitted.links if side.usually}
    for key, columns in copies.items():
        figure = _distance([own[key] for own in parts], three)
        yield from scored("shape", "share that copies the parent", figure, *columns)
    if order := fitted.order:
        falls = _share(three, lambda one: _falls(one, order))
        yield from scored("backward steps", "backward steps", falls, order)
        yield from scored(
            "shape", "gaps in time", _distance([_gaps(o, order) for o in three], three), order
        )
    for column in (step.column for step in fitted.number_steps):
        steps = [_gaps(one, column) for one in three]
        sizes = [Values(np.abs(own.numbers), own.states) for own in steps]
        yield from scored("shape", "size of steps", _distance(sizes, three), column)
    for step in (step for step in fitted.steps if len(step.weekdays) < 7):
        real_days, days = (_on_closed_weekday(one, step) for one in three[1:])
        if len(real_days) and len(days):
            figure = _beside(days, real_days, three[1].families, TESTS)
            words = f"{shown(step.column)} never falls on some days of the week"
            yield from scored("broken link", "broken link", figure, step.column, words=words)
    for label, figure in _broken(fitted.constraints, *three[1:]):
        yield from scored(
            "broken link", "broken link", figure, *label.columns[:1], words=label.words
        )
    yield from second_parent_scores(three)
    if alignment := fitted.alignment(name):
        for one in alignment.columns:
            words = f"{shown(one.column)} is that of the same period's row of {alignment.leader}"
            if one is alignment.period:
                words = f"{shown(one.column)} is one of the parent's in {alignment.leader}"
            kind, figure = _out_of_step([own[one.key] for own in parts], three)
            yield from scored(kind, "out of step", figure, one.column, words=words)
    yield from scored("lost dependence", "lost dependence on the row before", lost_in_time(three))
    yield from scored("lost dependence", "lost dependence on the parent", lost_across(three))


def _as_if_split(counts: Values, train_parents: np.ndarray) -> Values:
    """A training row has lost the children that were held out, so a whole table's rows have more.
    They are thinned by the share of train's links that the split broke."""
    kept = 1 - np.sum(train_parents == ORPHAN) / max(np.sum(train_parents != NULL), 1)
    return Values.of(np.random.default_rng(0).binomial(counts.numbers, kept))


def _broken(
    constraints: Sequence[Constraint], holdout: RealRows, synthetic: RealRows
) -> list[tuple[Label, Figure]]:
    """The share of rows that break each, beside the holdout's; the worst first."""
    if not (len(holdout.owners) and len(synthetic.owners)):
        return []
    real, made = (
        {label: rows for one in constraints for label, rows in one.violations(side).items()}
        for side in (holdout, synthetic)
    )
    figures = [(k, _beside(rows, real[k], holdout.families, len(made))) for k, rows in made.items()]
    return sorted(figures, key=lambda pair: -pair[1].excess)[:MAX_KEPT]


def _out_of_step(flags: list[Values], three: list[RealRows]) -> tuple[Kind, Figure | None]:
    """What nearly all real rows do is a relation, and anything less is a share to be kept."""
    train, holdout, synthetic = ((own.numbers == 0)[own.present] for own in flags)
    if train.mean() > MAX_OUT_OF_STEP or not (len(holdout) and len(synthetic)):
        return "shape", _distance(flags, three)
    return "broken link", _beside(synthetic, holdout, three[1].families[flags[1].present], TESTS)


def _beside(made: np.ndarray, real: np.ndarray, families: np.ndarray, tests: int) -> Figure:
    """The share of the `made` rows that are marked, beside that of the holdout's."""
    chance = most_share(real.mean(), len(real) / design_effect(real, families), len(made), tests)
    return Figure(value=made.mean(), real=real.mean(), chance=chance)


def _falls(rows: RealRows, order: str) -> np.ndarray:
    own, before = rows.frame[order], rows.before(order)
    return (own.present & before.present & (own.numbers < before.numbers))[rows.places > 0]


def _on_closed_weekday(rows: RealRows, step: Step) -> np.ndarray:
    own = rows.frame[step.column]
    return np.asarray(own.present & ~np.isin(step.weekday(own.numbers), step.weekdays))


def _gaps(rows: RealRows, column: str) -> Values:
    own, before = rows.frame[column], rows.before(column)
    gaps = Values.of(own.numbers - before.numbers)
    return gaps.marked(~(own.present & before.present), State.NULL)


def _share(three: list[RealRows], hits: Callable[[RealRows], np.ndarray]) -> Figure | None:
    found = hits(three[2])
    return Figure(value=float(found.mean()), real=0.0, chance=0.0) if len(found) else None


def _distance(values: list[Values], three: list[RealRows]) -> Figure | None:
    """Kolmogorov-Smirnov. Its noise is that of as many rows as there are families."""
    train, holdout, synthetic = (own.numbers[own.present].astype(float) for own in values)
    counts = [
        len(np.unique(one.families[own.present])) for own, one in zip(values, three, strict=True)
    ]
    if min(counts[:2]) < 2 * three[0].min_rows:
        return None
    if not len(synthetic):
        return Figure(value=1.0, chance=0.0)
    noise = stats.kstwobign.isf(FALSE_ALARM / TESTS) * math.sqrt(1 / counts[0] + 1 / counts[2])
    value, real = (stats.ks_2samp(train, o, method="asymp").statistic for o in (synthetic, holdout))
    return Figure(value=value, real=real, chance=min(noise + three[0].min_rows / counts[0], 1.0))
