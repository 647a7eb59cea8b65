"""A network of its own for a rare class that lies far from the other rows.

Such a class lives in the tails of each column, where the shared network's smooth functions are
coarse. Its own network spreads them over the class's values instead.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from synth.models.autoregressive.ancestral import AncestralSampler
from synth.models.autoregressive.classes import Class, is_misdrawn
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.evidence import believed, common_share
from synth.models.autoregressive.trainer import train
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span
from synth.models.training import Run
from synth.seeds import derive_seed
from synth.spec.autoregressive import AutoregressiveSettings

# The shared network has trained on the rows that judge an expert, and a wide one remembers them
# well though it draws their class wrong. So an expert may lose by this.
ALLOWANCE = 0.25


def expert_for(
    real: Class,
    shared: Ensemble,
    spans: Sequence[Span],
    settings: AutoregressiveSettings,
    run: Run,
    seconds: float,
) -> Ensemble | None:
    """It has its own validation rows and limit on the gap. None if `shared` is good enough."""
    if not is_misdrawn(AncestralSampler(shared, spans), real, run.generator("misdrawn")):
        return None
    seed = derive_seed(run.seed, "expert", real.code)
    own_run = Run(seed, run.device, run.epochs, seconds, people=real.people)
    common = common_share(spans, real.people)
    own_spans = [_span_of(real, at, span, common) for at, span in enumerate(spans)]
    data = TrainingSet.flat(own_spans, real.codes.T, shared.lead)
    expert, held, _, _ = train(data, settings, seed, own_run)
    expert_loss, shared_loss = (_loss(one, real.codes[held]) for one in (expert, shared))
    return expert if expert_loss < (1 + ALLOWANCE) * shared_loss else None


def _span_of(real: Class, at: int, span: Span, common: float) -> Span:
    usual = span.counts / span.counts.sum()
    shares = believed(usual, real.codes[:, at].cpu(), real.people.cpu(), span, common)
    return replace(span, counts=shares * len(real.codes))


@torch.no_grad()
def _loss(ensemble: Ensemble, codes: Tensor) -> float:
    """Of the columns after the lead."""
    first = ensemble.members[0]
    return -float(ensemble.log_prob(codes.T[first.spans])[first.order[1:]].sum(0).mean())
