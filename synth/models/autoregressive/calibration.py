"""After training, shift each column's priors so that its drawn shares are the table's own."""

import math

import torch
from torch import Tensor

from synth.models.autoregressive.ancestral import AncestralSampler, pick, shifted
from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.training_set import TrainingSet

MIN_ROWS, MAX_ROWS, MAX_CHANCES = 8192, 65_536, 2**24
# A code is corrected only as far as its drawn share is known to within about this much.
EXPECTED_ERROR = 0.05
# A rare value may be far off, and so may a trait, which is learned once a person. What lies
# beyond this many deviations and this factor is shifted again, until it is within them.
SIGMAS, FAR_OFF, MAX_SHIFTS = 2.5, 1.2, 8


def calibrate(sampler: AncestralSampler, generator: torch.Generator) -> None:
    """One pass in the order of drawing, so each column is corrected given the corrected ones."""
    codes = sampler.blank(_rows(sampler))
    for place, span in enumerate(sampler.spans):
        chances = sampler.chances(codes, place)
        real = (span.counts / span.counts.sum()).to(codes.device)
        for turn in range(MAX_SHIFTS):
            shift = (_far_shift if turn else _trusted_shift)(real, *_drawn_shares(chances))
            if span.switch:
                shift[span.switch.unused] = 0
            if not shift.any():
                break
            sampler.shift(place, shift)
            chances = shifted(chances, shift)
        codes[:, place] = pick(chances, generator)


@torch.no_grad()
def calibrate_in_context(ensemble: Ensemble, data: TrainingSet) -> None:
    """Rows with a context cannot be drawn here, so each column is corrected on the real rows."""
    conditionals = Conditionals(ensemble, [data.spans[at].size for at in data.order])
    data = data.rows(torch.arange(0, len(data), len(data) // MIN_ROWS + 1))
    assert data.is_free is not None
    codes = data.codes[list(data.order)].T.long()
    for place, at in enumerate(data.order):
        if at in data.drawn:
            own, counts = codes[data.is_free[at]], data.spans[at].counts.to(codes.device)
            drawn = _drawn_shares(conditionals.chances(own, place))
            conditionals.shift(place, _trusted_shift(counts / counts.sum(), *drawn))


def _rows(sampler: AncestralSampler) -> int:
    """A larger table keeps rarer values, whose shares take more draws to know."""
    trained, widest = int(sampler.spans[0].counts.sum()), max(s.size for s in sampler.spans)
    return max(MIN_ROWS, min(trained // 4, MAX_ROWS, MAX_CHANCES // widest))


def _drawn_shares(chances: Tensor) -> tuple[Tensor, Tensor]:
    """Each code's share, and that estimate's variance."""
    drawn = chances.mean(0)
    variance = chances.square().mean(0).sub_(drawn**2).clamp_(min=0) / len(chances)
    return drawn.clamp(min=1e-12), variance


def _trusted_shift(real: Tensor, drawn: Tensor, variance: Tensor) -> Tensor:
    trust = 1 / (1 + variance / (EXPECTED_ERROR * drawn).square())
    return (real / drawn).log().clamp(-1, 1) * trust


def _far_shift(real: Tensor, drawn: Tensor, variance: Tensor) -> Tensor:
    error = (real / drawn).log()
    beyond = error.abs() - SIGMAS * variance.sqrt() / drawn
    return torch.where(beyond > math.log(FAR_OFF), error.sign() * beyond.clamp(max=1), 0)
