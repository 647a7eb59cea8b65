"""Lines in a square: the training losses, the scores over time, and a few synthetic histories."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from synth.dataset.tables import Dataset
from synth.fitting.decisions import DatasetDecisions
from synth.metrics.scores import Scorecard
from synth.parsing import arrow
from synth.release.reports.axes import as_floats
from synth.spec.columns import Role

MAX_TABLES, MAX_HISTORIES, MIN_STEPS, MAX_STEPS = 3, 4, 4, 200
MIN_SCORE_SPAN = 0.05
"""A plot spans at least this, so that noise does not look like a trend."""

Losses = Sequence[tuple[int, Mapping[str, float]]]


class Curve(NamedTuple):
    """`points` suit an SVG polyline of 100 by 100. The rest are the words above and below it."""

    title: str
    note: str
    points: str
    left: str
    right: str


def curves(losses: Losses) -> Iterator[Curve]:
    series: dict[str, list[tuple[int, float]]] = {}
    for step, own in losses:
        for name, value in own.items():
            if math.isfinite(value):
                series.setdefault(name, []).append((step, value))
    for name, points in series.items():
        if len(points) > 1:
            steps, values = np.array(points).T
            ends = f"{values.min():.4g} to {values.max():.4g}", f"step {steps.max():,.0f}"
            yield Curve(name, f"ends at {values[-1]:.4g}", _points(steps, values), *ends)


def trends(releases: Sequence[tuple[str, Scorecard]]) -> Iterator[Curve]:
    """Each of the last release's headline scores, through the releases that have it."""
    scores = [_plotted(card) for _, card in releases]
    for name in scores[-1]:
        places = [at for at, own in enumerate(scores) if name in own]
        if len(places) > 1:
            values = np.array([scores[at][name] for at in places])
            note = f"{values.min():z.3f} to {values.max():z.3f}, now {values[-1]:z.3f}"
            dates = releases[places[0]][0], releases[-1][0]
            yield Curve(name, note, _points(np.array(places), values, MIN_SCORE_SPAN), *dates)


def _plotted(scores: Scorecard) -> dict[str, float]:
    found = {score.name: score.value for score in scores.headline() if score.value is not None}
    attacks = [
        attack.auc.value
        for card in scores.by_table.values()
        if card.pooled
        for attack in (card.pooled.membership_distance, card.pooled.membership_density)
    ]
    return found | ({"Membership AUC, all releases pooled": max(attacks)} if attacks else {})


def histories(synthetic: Dataset, decisions: DatasetDecisions) -> Iterator[Curve]:
    """No real history is ever drawn, since each would be one person's.

    Each owner's rows are together in `synthetic`, as they are once it is ready for scoring.
    """
    graph = decisions.graph
    ordered = [(name, order) for name in graph.owning if (order := graph.tables[name].order)]
    for name, order in ordered[:MAX_TABLES]:
        own, owners = decisions.tables[name], synthetic.owners[name]
        table = own.typed(synthetic.tables[name])
        numbers = [t.name for t in own.released if t.role == Role.NUMBER and t.name != order]
        column = max(numbers, key=lambda one: arrow.codes(table[one]).max(initial=0), default=None)
        long_enough = np.flatnonzero(np.bincount(owners[owners >= 0]) >= MIN_STEPS)
        for owner in long_enough[:MAX_HISTORIES]:
            first, *others = np.flatnonzero(owners == owner)
            rows = table.slice(first, min(len(others) + 1, MAX_STEPS))
            heights = as_floats(arrow.plain(rows[column])) if column else np.arange(len(rows))
            points = _points(as_floats(arrow.plain(rows[order])), heights)
            title = f"{name}: {column or 'rows so far'}"
            yield Curve(title, "", points, f"by {order}", f"{len(rows)} steps")


def _points(across: np.ndarray, up: np.ndarray, least_height: float = 0.0) -> str:
    """Those that are finite, scaled to fill the square. In an SVG, y grows downwards."""
    points = np.column_stack([across, -up])
    if not len(points := points[np.isfinite(points).all(1)]):
        return ""
    spans = np.ptp(points, axis=0)
    margins = np.maximum([0, least_height] - spans, 0) / 2
    spans = spans + 2 * margins
    points = 100 * ((points - points.min(0) + margins) / np.where(spans, spans, 1))
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
