"""Which columns come first, and how much each tells of the others."""

from collections.abc import Sequence

import torch
from torch import Tensor

from synth.models.layout import Span

COARSE_BINS = 8
MOST_ROWS = 16_384


def column_order(spans: Sequence[Span]) -> list[int]:
    """Fewest tokens first, but each span after the one that switches it off."""

    def rank(at: int) -> tuple[int, int]:
        switch = spans[at].switch
        before, depth = rank(switch.parent) if switch else (0, -1)
        return max(before, spans[at].size), depth + 1

    return sorted(range(len(spans)), key=rank)


def mutual_information(spans: Sequence[Span], codes: Tensor) -> Tensor:
    """(spans, spans), from (spans, rows) codes cut to a few bins a span."""
    codes = codes[:, :MOST_ROWS]
    count, rows = codes.shape
    pairs = zip(spans, codes, strict=True)
    coarse = torch.stack([_coarse_bins(span).to(own.device)[own] for span, own in pairs])
    one_hot = torch.zeros(count, COARSE_BINS, rows, device=codes.device)
    flat = one_hot.scatter_(1, coarse[:, None], 1).flatten(0, 1)
    joint, single = flat @ flat.T / rows, flat.mean(1)
    terms = torch.xlogy(joint, joint / torch.outer(single, single).clamp(min=1e-12))
    return terms.view(count, COARSE_BINS, count, COARSE_BINS).sum((1, 3)).clamp(min=0)


def _coarse_bins(span: Span) -> Tensor:
    if span.positions is None or span.size <= COARSE_BINS:
        return span.counts.argsort(descending=True).argsort().clamp(max=COARSE_BINS - 1)
    weights = span.counts.sqrt()
    return ((weights.cumsum(0) - weights / 2) / weights.sum() * COARSE_BINS).long()
