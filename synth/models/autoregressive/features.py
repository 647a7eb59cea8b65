"""Smooth functions of a token's place on the number line, through which bins share strength."""

import torch
from torch import Tensor

from synth.models.layout import Span

WAVES = 32
FEATURES = WAVES + 3
MIN_ORDERED_TOKENS = 5


def smooth_features(span: Span) -> Tensor:
    """(size, FEATURES): each token's normal score, its square, its value, and cosines of its rank.

    All are zero for tokens that have no order, such as categories and null.
    """
    features = torch.zeros(span.size, FEATURES)
    if span.positions is None:
        return features
    ordered = span.positions.isfinite()
    if ordered.sum() < MIN_ORDERED_TOKENS:
        return features
    values, counts = span.positions[ordered].double(), span.counts[ordered].double()
    shares = counts / counts.sum()
    score = torch.special.ndtri(_ranks(values, shares))
    centred = values - shares @ values
    standard = centred / (shares @ centred**2).sqrt().clamp(min=1e-30)
    # By the root of the counts, so that a spike does not take most of the waves' length.
    angles = torch.pi * _ranks(values, counts.sqrt())[:, None] * torch.arange(1, WAVES + 1)
    plain = torch.stack([score, score**2 / 2, 3 * torch.asinh(standard / 3)], 1)
    both = torch.cat([plain, angles.cos()], 1)
    features[ordered] = (both - shares @ both).float()
    return features


def feature_scales(decay: float) -> Tensor:
    """(FEATURES, 1): how freely each feature's weight moves. Fast waves need more evidence."""
    waves = (1 + torch.arange(WAVES) / 2) ** -decay
    return torch.cat([torch.ones(3), waves])[:, None]


def _ranks(values: Tensor, weights: Tensor) -> Tensor:
    order, ranks = values.argsort(), torch.empty_like(weights)
    ranks[order] = (weights[order].cumsum(0) - weights[order] / 2) / weights.sum()
    return ranks
