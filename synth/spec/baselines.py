"""Settings of the baselines that count rather than train."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from synth.spec.settings import TokenSettings

ROWS_PER_CELL = 5


class IndependentSettings(TokenSettings):
    """Each column drawn from its own frequencies."""


class ClbnSettings(TokenSettings):
    """A Chow-Liu tree over the columns."""

    bins: int = Field(default=30, ge=2, le=1000)
    """About how many quantile bins a continuous column gets, in a table that is large enough."""

    def token_budget(self, rows: int, is_ordered: bool) -> tuple[int, int]:
        """A table of one column by another recites its rows if it has more cells than rows."""
        bins = min(self.bins, max(2, math.isqrt(rows // ROWS_PER_CELL)))
        return bins, bins * 3 // 2 if is_ordered else super().token_budget(rows, is_ordered)[1]


class PrivbnSettings(TokenSettings):
    """PrivBayes. Only `protection.epsilon` makes it private."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "default": {},
        "paper": {"match_marginals": False},
    }
    equal_bins: ClassVar[bool] = True

    bins: int = Field(default=16, ge=2, le=1000)
    """How many bins of equal width a continuous column's range is cut into."""
    theta: float = Field(default=10.0, ge=0.01, allow_inf_nan=False)
    """A table's mean count must be this many times the scale of its noise."""
    match_marginals: bool = True
    """After counting, take each column back to its histogram's shares, which noise distorts."""
