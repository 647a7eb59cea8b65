"""A network of its own for a rare class that lies far from the other rows.

Such a class lives in the tails of each column, where the shared network's smooth functions are
coarse. Its own network spreads them over the class's values instead.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from synth.models.autoregressive.classes import believed, effective_people
from synth.models.autoregressive.committee import Committee
from synth.models.autoregressive.order import LEAST_RARE_ROWS, distant_classes
from synth.models.autoregressive.trainer import train
from synth.models.layout import Span
from synth.models.training import Run
from synth.seeds import derive_seed
from synth.spec.autoregressive import AutoregressiveSettings

MOST_EXPERTS = 4
# The shared network has trained on the rows that judge an expert, so it must win by this much.
HANDICAP = 0.1


def with_experts(
    shared: Committee,
    spans: Sequence[Span],
    codes: Tensor,
    people: Tensor | None,
    settings: AutoregressiveSettings,
    run: Run,
    deadline: float,
) -> Committee:
    """From (rows, spans) codes. Each expert has its own validation rows and limit on the gap."""
    lead, experts = shared.lead, {}
    for code in list(distant_classes(spans, codes.T, lead))[:MOST_EXPERTS]:
        is_own, seconds = codes[:, lead] == code, deadline - time.monotonic()
        count = effective_people(is_own, people)
        if count < LEAST_RARE_ROWS or seconds <= 0:
            continue
        own, seed = codes[is_own], derive_seed(run.seed, "expert", code)
        own_run = Run(seed, run.device, run.epochs, seconds)
        own_run.people = None if people is None else people[is_own]
        trained = train(_spans_of(spans, own, count), own, lead, settings, seed, own_run)
        expert_loss, shared_loss = (
            _loss(one, own[trained.held]) for one in (trained.committee, shared)
        )
        if expert_loss < (1 + HANDICAP) * shared_loss:
            experts[code] = trained.committee
    return replace(shared, experts=experts)


def _spans_of(spans: Sequence[Span], codes: Tensor, people: float) -> list[Span]:
    """The spans with the class's counts, as far as it has the people to show them."""
    own = []
    for span, column in zip(spans, codes.T.cpu(), strict=True):
        held = column.bincount(minlength=span.size) * (people / len(column))
        counts = believed(held, span.counts * (people / span.counts.sum()), span)
        own.append(replace(span, counts=counts * (len(column) / people)))
    return own


@torch.no_grad()
def _loss(committee: Committee, codes: Tensor) -> float:
    """Of the columns after the lead."""
    first = committee.members[0]
    return -float(committee.log_prob(codes.T[first.spans])[first.order[1:]].sum(0).mean())
