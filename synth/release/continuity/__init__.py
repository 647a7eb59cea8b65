"""A release that continues the live one: most rows stay, and the rest follow today's source."""

from synth.release.continuity.continuing import (
    MAX_CELLS,
    Continuation,
    continued,
    with_unissued_keys,
)
from synth.release.continuity.growth import MIN_PEOPLE, CannotContinue, Growth
from synth.release.continuity.keys import issued_keys, made_up_columns, without_runs_in_use
from synth.release.continuity.remade import Original, Remade, originals

__all__ = [
    "MAX_CELLS",
    "MIN_PEOPLE",
    "CannotContinue",
    "Continuation",
    "Growth",
    "Original",
    "Remade",
    "continued",
    "issued_keys",
    "made_up_columns",
    "originals",
    "with_unissued_keys",
    "without_runs_in_use",
]
