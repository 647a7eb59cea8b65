"""The default model's options. Whatever is left out follows from the table."""

import math

from pydantic import Field

from synth.spec.settings import TokenSettings


class AutoregressiveSettings(TokenSettings):
    max_gap: float = Field(default=1.0, gt=0)
    """How many nats a row the training likelihood may run ahead of validation."""

    def token_budget(self, rows: int, is_ordered: bool) -> tuple[int, int]:
        bins = min(self.bins, max(round(math.sqrt(rows)), 2))
        return bins, int(min(max(rows // 150, 150), 1500))
