"""Training losses as lines in a unit square."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Losses = Sequence[tuple[int, Mapping[str, float]]]


@dataclass(frozen=True)
class Curve:
    """`points` suit an SVG polyline of 100 by 100, in which y grows downwards."""

    name: str
    points: str
    low: float
    high: float
    last: float
    steps: int


def curves(losses: Losses) -> list[Curve]:
    series: dict[str, list[tuple[int, float]]] = {}
    for step, values in losses:
        for name, value in values.items():
            if math.isfinite(value):
                series.setdefault(name, []).append((step, value))
    return [_curve(name, points) for name, points in series.items() if len(points) > 1]


def _curve(name: str, points: list[tuple[int, float]]) -> Curve:
    steps, values = zip(*points, strict=True)
    low, high = min(values), max(values)
    placed = (
        f"{100 * step / (max(steps) or 1):.1f},{100 * (high - value) / (high - low or 1):.1f}"
        for step, value in points
    )
    return Curve(name, " ".join(placed), low, high, values[-1], max(steps))
