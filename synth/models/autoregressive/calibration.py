"""After training, shift each column's priors so that its drawn shares are the table's own."""

import torch
from torch import Tensor

from synth.models.autoregressive.ancestral import AncestralSampler, pick
from synth.models.layout import Span

ROWS = 8192
# A code is corrected only as far as its drawn share is known to within about this much.
EXPECTED_ERROR = 0.05
# A trait is learned once a person, so its share of the rows may be far off, and take more shifts.
MOST_SHIFTS = 8
FAR_OFF = 0.025


def calibrate(sampler: AncestralSampler, generator: torch.Generator) -> None:
    """One pass in the order of drawing, so each column is corrected given the corrected ones."""
    codes = sampler.blank(ROWS)
    for place, span in enumerate(sampler.spans):
        chances, real = sampler.chances(codes, place), span.counts / span.counts.sum()
        real = real.to(codes.device)
        for _ in range(MOST_SHIFTS):
            shift = _shift(chances, real, span)
            sampler.priors[place] += shift[:, None]
            chances = chances * shift.exp()
            chances /= chances.sum(1, keepdim=True)
            if (chances.mean(0) - real).abs().max() < FAR_OFF:
                break
        codes[:, place] = pick(chances, generator)


def _shift(chances: Tensor, real: Tensor, span: Span) -> Tensor:
    drawn = chances.mean(0)
    noise = chances.square().mean(0).sub_(drawn**2).clamp_(min=0) / ROWS
    trust = 1 / (1 + noise / (EXPECTED_ERROR * drawn).square().clamp(min=1e-24))
    shift = (real / drawn.clamp(min=1e-12)).log().clamp(-1, 1) * trust
    if span.switch:
        shift[span.switch.unused] = 0
    return shift
