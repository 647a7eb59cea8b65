"""After training, shift each column's priors so that its drawn shares are the table's own."""

import torch

from synth.models.autoregressive.ancestral import AncestralSampler, pick

ROWS = 8192
# A code is corrected only as far as its drawn share is known to within about this much.
EXPECTED_ERROR = 0.05


def calibrate(sampler: AncestralSampler, generator: torch.Generator) -> None:
    """One pass in the order of drawing, so each column is corrected given the corrected ones."""
    codes = sampler.blank(ROWS)
    for place, span in enumerate(sampler.spans):
        chances = sampler.chances(codes, place)
        drawn, real = chances.mean(0), (span.counts / span.counts.sum()).to(codes.device)
        noise = chances.square().mean(0).sub_(drawn**2).clamp_(min=0) / ROWS
        trust = 1 / (1 + noise / (EXPECTED_ERROR * drawn).square().clamp(min=1e-24))
        shift = (real / drawn.clamp(min=1e-12)).log().clamp(-1, 1) * trust
        if span.switch:
            shift[span.switch.unused] = 0
        sampler.priors[place] += shift[:, None]
        codes[:, place] = pick(chances * shift.exp(), generator)
