"""What noise and thresholds have cost each column, told from noisy figures alone."""

from collections.abc import Iterator, Mapping

import pyarrow as pa

from synth.columns.values import State
from synth.encoding.histogram import Histogram
from synth.fitting.noisy.counts import COST
from synth.fitting.noisy.survey import Survey
from synth.fitting.statistics import Part

# Noise excuses no more than this, or a table that is too small for its epsilon would pass the gate.
MAX_EXCUSED = 0.15
NOTABLE_SHARE = 0.1


def column_noise(found: Survey, parts: Mapping[str, Part]) -> dict[str, float]:
    """About the share of each column's rows that may have moved, or become "(other)"."""
    noise = {}
    for name, (histogram, *_) in parts.items():
        doubt = found.columns[name].budget.deviation(COST) * (len(histogram.counts) + 1) / 2
        moved = doubt / found.rows + _unseen_share(histogram, found.rows)
        is_made_up = any(one.fake for one in found.decisions.treatments if one.name == name)
        other = 0.0 if is_made_up else _other_share(histogram)
        noise[name] = round(min(moved, MAX_EXCUSED) + other, 4)
    # A total that is worked out from other columns has all their noise.
    worst = min(max(noise.values(), default=0.0), MAX_EXCUSED)
    return {name: noise.get(name, worst) for name in found.columns}


def loss_notices(found: Survey, parts: Mapping[str, Part]) -> Iterator[str]:
    for one in found.decisions.released:
        if one.name not in parts:
            continue
        histogram, column = parts[one.name].histogram, found.columns[one.name]
        if one.fake:
            if not one.is_chosen and found.decisions.person != [one.name]:
                yield f"{one.name!r} is filled with {one.fake} values: {one.reason}."
            continue
        lost = _unseen_share(histogram, found.rows) + _other_share(histogram)
        if lost > NOTABLE_SHARE and not pa.types.is_null(column.field.type):
            yield f"In about {lost:.0%} of rows, {one.name!r} has a value lost to noise."
        if getattr(column.field.type, "ordered", False) and not column.declared:
            yield f"The levels of {one.name!r} are sorted as text, as no order is declared."


def _unseen_share(histogram: Histogram, rows: int) -> float:
    return max(1 - float(histogram.counts.sum()) / rows, 0.0)


def _other_share(histogram: Histogram) -> float:
    if State.OTHER not in histogram.states:
        return 0.0
    other = histogram.counts[histogram.first_state + histogram.states.index(State.OTHER)]
    return float(other / histogram.counts.sum())
