"""Which columns come first, and how much each tells of the others."""

from collections.abc import Sequence

import torch
from torch import Tensor

from synth.models.layout import Span

COARSE_BINS = 8
MOST_ROWS = 16_384
MOST_CLASSES = 32
RARE_SHARE = 0.02
# A rare flag leads if this many rows have it, and their columns are this many nats from the rest.
LEAST_FLAGGED_ROWS, LEAST_DISTANCE = 100, 5.0


def leading_span(spans: Sequence[Span], codes: Tensor) -> int | None:
    """The column whose classes matter most: the target, or else a rare flag that sets its rows
    far apart, as fraud does. `codes` is (spans, rows)."""
    classes = [at for at, s in enumerate(spans) if s.size <= MOST_CLASSES and not s.switch]
    if targets := [at for at in classes if spans[at].is_target]:
        return targets[0]
    distances = {at: _flag_distance(spans, codes, at) for at in classes if spans[at].size == 2}
    far = [at for at, distance in distances.items() if distance >= LEAST_DISTANCE]
    return max(far, key=distances.__getitem__, default=None)


def column_order(spans: Sequence[Span], lead: int | None) -> list[int]:
    """The lead, then fewest tokens first, but each span after the one that switches it off."""

    def rank(at: int) -> tuple[int, int]:
        switch = spans[at].switch
        before, depth = rank(switch.parent) if switch else (0, -1)
        return max(before, 0 if at == lead else spans[at].size), depth + 1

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


def _flag_distance(spans: Sequence[Span], codes: Tensor, flag: int) -> float:
    """The sum of the other columns' divergences in the rows of a rare flag; 0 if it is not rare."""
    is_flagged = codes[flag] == int(spans[flag].counts.argmin())
    if not LEAST_FLAGGED_ROWS <= is_flagged.sum() <= RARE_SHARE * len(is_flagged):
        return 0.0
    distance = 0.0
    for at, (span, own) in enumerate(zip(spans, codes[:, is_flagged].cpu(), strict=True)):
        bins = _coarse_bins(span)
        usual = bins.bincount(span.counts) / span.counts.sum()
        held = bins[own].bincount(minlength=len(usual)) / len(own)
        distance += (at != flag) * float(torch.xlogy(held, held / usual.clamp(min=1e-12)).sum())
    return distance


def _coarse_bins(span: Span) -> Tensor:
    if span.positions is None or span.size <= COARSE_BINS:
        return span.counts.argsort(descending=True).argsort().clamp(max=COARSE_BINS - 1)
    weights = span.counts.sqrt()
    return ((weights.cumsum(0) - weights / 2) / weights.sum() * COARSE_BINS).long()
