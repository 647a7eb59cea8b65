"""The default model's options. Whatever is left out follows from the table."""

import math

from pydantic import Field

from synth.spec.settings import TokenSettings

BEST_QUALITY = {"members": 4}
"""The options that `quality: best` stands for."""


class AutoregressiveSettings(TokenSettings):
    max_gap: float = Field(default=0.04, gt=0)
    """How far the training rows' loss may fall below the validation rows', as a share of it."""
    width: int | None = Field(default=None, ge=8, le=512)
    """The size of each column's network."""
    steps: int | None = Field(default=None, ge=1)
    """The most training steps."""
    members: int = Field(default=1, ge=1, le=16)
    """How many networks are trained side by side, and averaged."""
    effort: float = Field(default=1, ge=1, le=100)
    """Above 1, a table of 20,000 rows or more trains for longer while that still pays."""

    def token_budget(self, rows: int, is_ordered: bool) -> tuple[int, int]:
        bins = min(self.bins, max(round(math.sqrt(rows)), 2))
        return bins, int(min(max(rows // 150, 150), 1500))
