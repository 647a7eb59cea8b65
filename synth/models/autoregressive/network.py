"""The network: embeddings summed into a context, and one small tower a column."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from synth.encoding.layout import Span

BUMPS = 16
FEATURES = BUMPS + 2
FREE_SCALE = 0.3
NEVER = -1e4


def smooth_features(span: Span) -> Tensor:
    """(size, FEATURES): bumps over each token's rank, its normal score and its value."""
    features = torch.zeros(span.size, FEATURES)
    if span.positions is None or (rows := span.positions.isfinite()).sum() < 5:
        return features
    values, weights = span.positions[rows].double(), span.counts[rows].double()
    weights, order = weights / weights.sum(), values.argsort()
    tempered = weights.sqrt() / weights.sqrt().sum()
    ranks, spread = torch.empty_like(weights), torch.empty_like(weights)
    ranks[order] = weights[order].cumsum(0) - weights[order] / 2
    spread[order] = tempered[order].cumsum(0) - tempered[order] / 2
    bumps = torch.exp(-(((spread[:, None] - torch.linspace(0, 1, BUMPS)) * (BUMPS - 1)) ** 2) / 2)
    centred = values - weights @ values
    standard = centred / (weights @ centred**2).sqrt().clamp(min=1e-30)
    scores = torch.stack([torch.special.ndtri(ranks), 3 * torch.asinh(standard / 3)], 1)
    features[rows] = torch.cat([bumps - weights @ bumps, scores], 1).float()
    return features


class Group(nn.Module):
    """Neighbouring columns with about as many tokens, padded to one size."""

    features: Tensor
    prior: Tensor
    free_scale: Tensor

    def __init__(self, spans: Sequence[Span], width: int, hidden: int, generator: torch.Generator):
        super().__init__()
        count, size = len(spans), max(span.size for span in spans)
        features, prior = torch.zeros(count, size, FEATURES), torch.full((count, 1, size), NEVER)
        for at, span in enumerate(spans):
            features[at, : span.size] = smooth_features(span)
            prior[at, 0, : span.size] = (span.counts / span.counts.sum()).log()
            if span.switch:
                prior[at, 0, span.switch.unused] = NEVER
        self.register_buffer("features", features, persistent=False)
        self.register_buffer("prior", prior, persistent=False)
        scale = torch.where(features.any(2, keepdim=True), FREE_SCALE, 1.0)
        self.register_buffer("free_scale", scale, persistent=False)
        self.free_in = nn.Parameter(0.2 * torch.randn(count, size, width, generator=generator))
        self.smooth_in = nn.Parameter(
            0.1 * torch.randn(count, FEATURES, width, generator=generator)
        )
        self.free_out = nn.Parameter(torch.zeros(count, size, hidden))
        self.smooth_out = nn.Parameter(torch.zeros(count, FEATURES, hidden))
        self.bias = nn.Parameter(torch.zeros(count, 1, size))

    def embeddings(self) -> Tensor:
        return torch.baddbmm(self.free_in * self.free_scale, self.features, self.smooth_in)

    def outputs(self) -> Tensor:
        return torch.baddbmm(self.free_out * self.free_scale, self.features, self.smooth_out).mT


class Network(nn.Module):
    offsets: Tensor
    unused: Tensor
    earlier: Tensor

    def __init__(self, spans: Sequence[Span], width: int, hidden: int, seed: int) -> None:
        super().__init__()
        generator, count = torch.Generator().manual_seed(seed), len(spans)
        runs = [
            list(run)
            for _, run in itertools.groupby(spans, lambda s: int(math.log2(max(s.size, 4) - 1)))
        ]
        self.groups = nn.ModuleList(Group(run, width, hidden, generator) for run in runs)
        self.counts = [len(run) for run in runs]
        padded = torch.tensor([max(s.size for s in run) for run in runs for _ in run])
        self.register_buffer("offsets", (padded.cumsum(0) - padded)[:, None], persistent=False)
        unused = torch.tensor([span.switch.unused if span.switch else -1 for span in spans])
        self.register_buffer("unused", unused[:, None], persistent=False)
        earlier = torch.ones(count, count).tril(-1)
        self.register_buffer(
            "earlier",
            earlier / earlier.sum(1, keepdim=True).clamp(min=1).sqrt() * 3,
            persistent=False,
        )
        self.first = nn.Parameter(
            torch.randn(count, width, hidden, generator=generator) / width**0.5
        )
        self.second = nn.Parameter(
            torch.randn(count, hidden, hidden, generator=generator) / hidden**0.5
        )
        self.first_bias = nn.Parameter(torch.zeros(count, 1, hidden))
        self.second_bias = nn.Parameter(torch.zeros(count, 1, hidden))

    def table(self) -> Tensor:
        return torch.cat([group.embeddings().flatten(0, 1) for group in self.groups])

    def towers(self, context: Tensor, columns: slice = slice(None)) -> Tensor:
        hidden = functional.silu(
            torch.baddbmm(self.first_bias[columns], context, self.first[columns])
        )
        return hidden + functional.silu(
            torch.baddbmm(self.second_bias[columns], hidden, self.second[columns])
        )

    def forward(self, codes: Tensor) -> Tensor:
        """(columns, rows) codes to their log-probabilities."""
        embedded = functional.embedding(codes + self.offsets, self.table())
        hidden = self.towers((self.earlier @ embedded.flatten(1)).view_as(embedded))
        parts = []
        for group, own, states in zip(
            self.groups, codes.split(self.counts), hidden.split(self.counts), strict=True
        ):
            logits = torch.baddbmm(group.prior + group.bias, states, group.outputs())
            parts.append(logits.log_softmax(2).gather(2, own[..., None])[..., 0])
        return torch.cat(parts) * (codes != self.unused)
