"""A release beside the live one, on a source that has not drifted."""

import math
from collections.abc import Iterator

from synth.gate.check import Check
from synth.gate.questions import Question
from synth.gate.terms import Terms
from synth.metrics.figures import Figure
from synth.metrics.scores import Scorecard


def regressions(scores: Scorecard, live: Scorecard | None, terms: Terms) -> Iterator[Check]:
    """Not run if the two were protected differently: a safer release may well be a coarser one."""
    if live is None or scores.basis is None or scores.basis != live.basis:
        yield terms.at_most(Question.REGRESSION, None)
        return
    before = dict(_errors(live))
    for (question, column), figure in _errors(scores):
        if figure and (earlier := before.get((question, column))):
            worse = _beside(figure, earlier, best=0.5 if question is Question.DETECTION else 0.0)
            columns, name = [] if column is None else [column], f"regression of {question}"
            yield terms.at_most(Question.REGRESSION, worse, columns, check=name)


def _errors(scores: Scorecard) -> Iterator[tuple[tuple[Question, str | None], Figure | None]]:
    if fidelity := scores.fidelity:
        yield (Question.DETECTION, None), fidelity.detection
        yield (Question.DEPENDENCE, None), fidelity.lost_dependence
    for column in scores.columns:
        yield (Question.SHAPE, column.name), column.shape


def _beside(figure: Figure, earlier: Figure, best: float) -> Figure:
    """Both figures carry sampling noise, so the earlier one may have been lucky."""
    noise = math.hypot(*((one.chance or best) - best for one in (figure, earlier)))
    chance = min(1.0, max(earlier.value, best) + noise)
    return Figure(value=figure.value, real=earlier.value, chance=chance)
