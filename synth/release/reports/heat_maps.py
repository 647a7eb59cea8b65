"""Dependence between columns as three square matrices: real, synthetic and their gap."""

from collections.abc import Sequence
from dataclasses import dataclass

from synth.metrics.figures import PairScore

MAX_COLUMNS = 24
"""More would leave no room for their names."""


@dataclass(frozen=True)
class HeatMaps:
    """`cells` are (row, column, pair), under the diagonal. `width` counts all scored columns."""

    names: list[str]
    cells: list[tuple[int, int, PairScore]]
    width: int


def heat_maps(pairs: Sequence[PairScore]) -> HeatMaps:
    """Of a wide table, the columns that depend most on others."""
    weights: dict[str, float] = {}
    for pair in pairs:
        for name in (pair.left, pair.right):
            weights[name] = weights.get(name, 0) + max(pair.real_association, pair.association) ** 2
    strongest = sorted(weights, key=lambda name: -weights[name])[:MAX_COLUMNS]
    names = [name for name in weights if name in strongest]
    place = {name: index for index, name in enumerate(names)}
    shown = (pair for pair in pairs if pair.left in place and pair.right in place)
    return HeatMaps(names, [(place[p.right], place[p.left], p) for p in shown], len(weights))
