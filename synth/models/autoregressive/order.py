"""Which columns come first, and how much each tells of the others."""

from collections.abc import Sequence

import torch
from torch import Tensor

from synth.models.layout import Span

COARSE_BINS = 8
MAX_ROWS = 16_384
CHANCE_SIGMAS = 3
MAX_CLASSES = 32
RARE_SHARE = 0.02
# A rare class is distant if it has this many rows, which lie this many nats from the rest.
MIN_RARE_ROWS, MIN_DISTANCE = 100, 5.0


def leading_span(spans: Sequence[Span], codes: Tensor) -> int | None:
    """The column whose classes matter most: the target, or else a rare flag that sets its rows
    far apart, as fraud does. `codes` is (spans, rows)."""
    classes = [at for at, s in enumerate(spans) if s.size <= MAX_CLASSES and not s.switch]
    if targets := [at for at in classes if spans[at].is_target]:
        return targets[0]
    flags = {
        at: distance
        for at in classes
        if spans[at].size == 2
        for distance in distant_classes(spans, codes, at).values()
    }
    return max(flags, key=flags.__getitem__, default=None)


def distant_classes(spans: Sequence[Span], codes: Tensor, at: int) -> dict[int, float]:
    """The distant classes of span `at` with their distances, farthest first."""
    counts = codes[at].bincount()
    is_rare = (counts >= MIN_RARE_ROWS) & (counts <= RARE_SHARE * counts.sum())
    distances = {}
    for code in is_rare.nonzero()[:, 0].tolist():
        columns = enumerate(zip(spans, codes[:, codes[at] == code].cpu(), strict=True))
        distances[code] = sum(_divergence(*column) for other, column in columns if other != at)
    farthest = sorted(distances, key=distances.__getitem__, reverse=True)
    return {code: distances[code] for code in farthest if distances[code] >= MIN_DISTANCE}


def column_order(spans: Sequence[Span], lead: int | None) -> list[int]:
    """The lead, then fewest tokens first, but each span after the one that switches it off."""

    def rank(at: int) -> tuple[int, int]:
        switch = spans[at].switch
        before, depth = rank(switch.parent) if switch else (0, -1)
        return max(before, 0 if at == lead else spans[at].size), depth + 1

    return sorted(range(len(spans)), key=rank)


def mutual_information(spans: Sequence[Span], codes: Tensor) -> Tensor:
    """(spans, spans), from (spans, rows) codes cut to a few bins a span."""
    codes = codes[:, :MAX_ROWS].long()
    count, rows = codes.shape
    pairs = zip(spans, codes, strict=True)
    coarse = torch.stack([_coarse_bins(span).to(own.device)[own] for span, own in pairs])
    one_hot = torch.zeros(count, COARSE_BINS, rows, device=codes.device)
    flat = one_hot.scatter_(1, coarse[:, None], 1).flatten(0, 1)
    joint, single = flat @ flat.T / rows, flat.mean(1)
    terms = torch.xlogy(joint, joint / torch.outer(single, single).clamp(min=1e-12))
    return terms.view(count, COARSE_BINS, count, COARSE_BINS).sum((1, 3)).clamp(min=0)


def chance_information(spans: Sequence[Span], codes: Tensor) -> Tensor:
    """(spans, spans): the most `mutual_information` that unrelated spans show in so few rows."""
    codes = codes[:, :MAX_ROWS].long().cpu()
    pairs = zip(spans, codes, strict=True)
    free = torch.tensor([len(_coarse_bins(span)[own].unique()) - 1.0 for span, own in pairs])
    degrees = torch.outer(free, free)
    return (degrees + CHANCE_SIGMAS * (2 * degrees).sqrt()) / (2 * codes.shape[1])


def _divergence(span: Span, codes: Tensor) -> float:
    """How far some rows' codes lie from the span's, in nats, less what chance gives so few."""
    bins = _coarse_bins(span)
    usual = bins.bincount(span.counts) / span.counts.sum()
    held = bins[codes].bincount(minlength=len(usual)) / len(codes)
    chance = (len(usual) - 1) / (2 * len(codes))
    return float(torch.xlogy(held, held / usual.clamp(min=1e-12)).sum()) - chance


def _coarse_bins(span: Span) -> Tensor:
    if span.positions is None or span.size <= COARSE_BINS:
        return span.counts.argsort(descending=True).argsort().clamp(max=COARSE_BINS - 1)
    weights = span.counts.sqrt()
    return ((weights.cumsum(0) - weights / 2) / weights.sum() * COARSE_BINS).long()
