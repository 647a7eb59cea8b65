"""The effects of a regression in words. A scorecard numbers categories, and here they get names."""

import math
from dataclasses import dataclass
from functools import cache

import pyarrow as pa

from synth.fitted.decisions import Decisions
from synth.metrics.figures import Effect, Effects, Fate
from synth.metrics.terms import Holders, commonest, places
from synth.metrics.values import Reader
from synth.parsing import arrow

MAX_LINES = 15
UNNAMED = "a rare value"


@dataclass(frozen=True)
class Conclusion:
    """`outcome` is empty for a target that is a number."""

    column: str
    change: str
    outcome: str
    real: str
    synthetic: str
    fate: Fate


def conclusions(found: Effects, decisions: Decisions, train: pa.Table) -> list[Conclusion]:
    """Those that went wrong, and then the clearest. `train` is the typed table that was scored."""

    @cache
    def name(column: str, level: int) -> str:
        reader = Reader.of(column, train[column])
        is_held = places(reader, commonest(reader, train), train) == level
        own = decisions.threshold(train, column).people
        if not Holders.of(own, decisions.people(train), decisions.min_rows).holds(is_held):
            return UNNAMED
        value = arrow.plain(train[column])[int(is_held.argmax())].as_py()
        return "null" if value is None else f"“{value}”"

    def conclusion(effect: Effect) -> Conclusion:
        change, outcome = "higher" if effect.kind == "number" else "missing", ""
        if effect.level is not None:
            change = f"{name(effect.column, effect.level)}, not {name(effect.column, 0)}"
        if effect.outcome is not None and effect.base is not None:
            outcome = " rather than ".join(
                name(found.target, level) for level in (effect.outcome, effect.base)
            )
        real, synthetic = (_size(one, bool(outcome)) for one in (effect.real, effect.value))
        return Conclusion(effect.column, change, outcome, real, synthetic, effect.fate)

    shown = sorted(found.effects, key=lambda effect: effect.fate == "kept")[:MAX_LINES]
    return [conclusion(effect) for effect in shown]


def _size(coefficient: float, is_odds: bool) -> str:
    if not is_odds:
        return f"{coefficient:+.3f}"
    ratio = math.exp(min(coefficient, 100))
    return "\N{MULTIPLICATION SIGN}" + (f"{ratio:.2f}" if ratio >= 0.01 else f"{ratio:.3f}")
