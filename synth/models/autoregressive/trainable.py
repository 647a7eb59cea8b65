"""The parameters that training moves, and the plain network that they stand for."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from synth.models.autoregressive.features import FEATURES, feature_scales, smooth_features
from synth.models.autoregressive.hyperparameters import Hyperparameters
from synth.models.autoregressive.links import starting_links
from synth.models.autoregressive.network import NEVER, Network, size_groups
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span

MIN_FREEDOM = 0.015
DECAYS = (1.5, 1.0)
CONTEXT_NORM = 3.0
GATE_SPEED = 5.0
FULL_COST_ENTROPY = 3.0


class Tokens(nn.Module):
    """A group's embeddings, output weights and priors: each a smooth part plus a free part."""

    features: Tensor
    free_scale: Tensor
    smooth_scale: Tensor
    start: Tensor

    def __init__(
        self, spans: Sequence[Span], hyperparameters: Hyperparameters, generator: torch.Generator
    ) -> None:
        super().__init__()
        width, relative_rows = hyperparameters.width, min(hyperparameters.relative_rows, 1)
        count, size = len(spans), max(span.size for span in spans)
        features, shares = torch.zeros(count, size, FEATURES), torch.zeros(count, size, 1)
        for at, span in enumerate(spans):
            features[at, : span.size] = smooth_features(span)
            shares[at, : span.size, 0] = span.counts
            if span.switch:
                shares[at, span.switch.unused] = 0
        shares /= shares.sum(1, keepdim=True)
        # A token may stray from its neighbours only as far as it has the rows to show it.
        evidence = torch.where(features.any(2, keepdim=True), shares * relative_rows, shares.sqrt())
        free_scale = (MIN_FREEDOM + 10 * evidence).clamp(max=1)
        inward, outward = (feature_scales(d + hyperparameters.smoothing) for d in DECAYS)
        smooth_scale = torch.cat([inward.expand(-1, width), outward.expand(-1, width + 1)], 1)
        # A logit sums `width` output weights, so each moves less in a wider network.
        side = torch.ones(2 * width + 1)
        side[width:-1] = 8 / width
        self.register_buffer("features", features, persistent=False)
        self.register_buffer("free_scale", free_scale * side, persistent=False)
        self.register_buffer("smooth_scale", smooth_scale * side, persistent=False)
        start = functional.pad(shares.log().clamp(min=NEVER), (2 * width, 0))
        self.register_buffer("start", start, persistent=False)
        self.free = nn.Parameter(_blank_outputs(count, size, width, 0.3, generator))
        self.smooth = nn.Parameter(_blank_outputs(count, FEATURES, width, 0.15, generator))
        self.width = width

    def forward(self, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
        free = torch.addcmul(self.start, self.free, self.free_scale)
        table = torch.baddbmm(free, self.features, self.smooth * self.smooth_scale)
        embeddings, outputs, priors = table.to(dtype).split([self.width, self.width, 1], 2)
        return embeddings, outputs, priors.mT


class TrainableNetwork(nn.Module):
    """Starts as the independent model, with each context weighted by mutual information."""

    spans: Tensor
    order: Tensor
    unused: Tensor
    base_mix: Tensor
    link_costs: Tensor

    def __init__(
        self, data: TrainingSet, drawn: list[int], hyperparameters: Hyperparameters, seed: int
    ) -> None:
        """`drawn` are the spans that get a tower."""
        super().__init__()
        generator, spans, count = torch.Generator().manual_seed(seed), data.spans, len(drawn)
        heads = size_groups(spans, drawn)
        groups = heads + size_groups(spans, sorted(set(range(len(spans))) - set(drawn)))
        self._heads = len(heads)
        slots = torch.tensor([at for group in groups for at in group])
        places = torch.tensor(data.order).argsort()[slots]
        unused = torch.tensor([span.switch.unused if span.switch else -1 for span in spans])
        entropies = torch.stack([_entropy(span) for span in spans])
        links, entropies = (
            starting_links(data, entropies)[slots[:count]][:, slots],
            entropies[slots],
        )
        # A class can tell few rows apart, so its weak links are cheap to keep. They are also what
        # a classifier that is trained on the drawn rows needs.
        costs = (entropies / FULL_COST_ENTROPY).clamp(max=1) ** 2
        # A parent's value is one piece of evidence however many rows share it, and a link from it
        # that rests on less would learn to tell the families apart.
        noise = torch.ones(len(spans)) if data.sharing is None else data.sharing[slots].sqrt()
        self.register_buffer("link_costs", costs * noise)
        self.register_buffer("spans", slots)
        self.register_buffer("order", places.argsort())
        self.register_buffer("unused", unused[slots[:count]])
        self.register_buffer("base_mix", CONTEXT_NORM * links / noise.sqrt())
        self.groups = nn.ModuleList(
            Tokens([spans[at] for at in group], hyperparameters, generator) for group in groups
        )
        self.gates = nn.Parameter(torch.zeros(count, len(slots)))
        depth, width = hyperparameters.depth, hyperparameters.width
        shape = (depth, count, width, width)
        self.layers = nn.Parameter(torch.randn(shape, generator=generator) / width**0.5)
        self.biases = nn.Parameter(torch.zeros(depth, count, 1, width))

    def forward(self, dtype: torch.dtype = torch.float32) -> Network:
        tokens = (each(dtype) for each in self.groups)
        embeddings, outputs, priors = map(list, zip(*tokens, strict=True))
        mix = self.base_mix.addcmul(self.base_mix, self.gates, value=GATE_SPEED).to(dtype)
        towers = list(self.layers.to(dtype)), list(self.biases.to(dtype))
        heads = outputs[: self._heads], priors[: self._heads]
        return Network(self.spans, self.order, self.unused, mix, *towers, embeddings, *heads)


def _entropy(span: Span) -> Tensor:
    return torch.special.entr(span.counts / span.counts.sum()).sum()


def _blank_outputs(
    count: int, size: int, width: int, scale: float, generator: torch.Generator
) -> Tensor:
    """Random embeddings beside output weights and a shift that start at zero."""
    embeddings = scale * torch.randn(count, size, width, generator=generator)
    return torch.cat([embeddings, torch.zeros(count, size, width + 1)], 2)
