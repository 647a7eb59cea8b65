"""A release beside the live one, on a source that has not drifted."""

import math
from collections.abc import Iterator

from synth.gate.checks import Check
from synth.metrics.figures import Figure
from synth.metrics.scorecard import Scorecard
from synth.spec.gate import GatePolicy

REMEDY = (
    "The live release is clearly better, and the source has not drifted. Undo the change of "
    "model or options, or run once with --accept-changes."
)


def regressions(scores: Scorecard, live: Scorecard, policy: GatePolicy) -> Iterator[Check]:
    """Nothing if the two were protected differently: a safer release may well be a coarser one."""
    if scores.basis is None or scores.basis != live.basis:
        return
    before = dict(_errors(live))
    for (name, column), figure in _errors(scores):
        if figure and (earlier := before.get((name, column))):
            worse = _beside(figure, earlier, best=0.5 if name == "detection" else 0.0)
            columns = [] if column is None else [column]
            yield Check(
                f"regression of {name}", worse, policy.max_regression, REMEDY, "strict", columns
            )


def _errors(scores: Scorecard) -> Iterator[tuple[tuple[str, str | None], Figure | None]]:
    if fidelity := scores.fidelity:
        yield ("detection", None), fidelity.detection
        yield ("lost dependence", None), fidelity.lost_dependence
    for column in scores.columns:
        yield ("shape error", column.name), column.shape


def _beside(figure: Figure, earlier: Figure, best: float) -> Figure:
    """Both figures carry sampling noise, so the earlier one may have been lucky."""
    noise = math.hypot(*((one.chance or best) - best for one in (figure, earlier)))
    chance = min(1.0, max(earlier.value, best) + noise)
    return Figure(value=figure.value, real=earlier.value, chance=chance)
