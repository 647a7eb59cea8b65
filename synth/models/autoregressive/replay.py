"""Extra passes over the rows of rare classes, which a large table would show only once or twice.

A replayed row trains only the columns after the one that chose it. The choice is then part of what
those columns are conditioned on, so no conditional is biased.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from synth.models.autoregressive.order import MAX_CLASSES, RARE_SHARE
from synth.models.layout import Span
from synth.models.training import Run

# Rare rows are the easiest to single out, so they are seen no more often than a small table's.
MAX_PASSES = 8
MAX_EXTRA_SHARE = 0.2


def replays(
    slots: Sequence[Span], order: Tensor, codes: Tensor, passes: float, run: Run
) -> tuple[Tensor, Tensor]:
    """The rows of (slots, rows) `codes` to add to each pass, and the place that chose each."""
    boosts = torch.ones(codes.shape[1], device=codes.device)
    after = torch.zeros_like(codes[0])
    for place, slot in enumerate(order.tolist()[:-1]):
        if (span := slots[slot]).size <= MAX_CLASSES:
            wanted = (RARE_SHARE * span.counts.sum() / span.counts).clamp(max=MAX_PASSES / passes)
            own = wanted.to(codes.device)[codes[slot]]
            # The first column to find a row rare keeps it, so later ones have no say.
            is_new = (boosts == 1) & (own > 1)
            boosts, after = torch.where(is_new, own, boosts), torch.where(is_new, place, after)
    extra = boosts - 1
    extra *= (MAX_EXTRA_SHARE * len(extra) / extra.sum()).clamp(max=1)
    rows = torch.repeat_interleave((extra + run.luck(len(extra), "replays")).long())
    return rows, after[rows]
