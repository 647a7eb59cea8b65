"""Parts of the GANs and TVAE. They draw from a given random stream, never the global one."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

LEAKY_SLOPE = 0.2
"""Of every LeakyReLU, below zero."""


class Dense(nn.Module):
    """A linear layer over several inputs side by side, without the cost of joining them.

    An input is (rows, width) floats, or (rows,) integers that stand for one-hot vectors and are
    looked up. Weights are (width, outputs) and start as torch's do, or at normal(0, `std`).
    """

    def __init__(
        self, widths: Sequence[int], outputs: int, rng: torch.Generator, std: float | None = None
    ) -> None:
        super().__init__()
        bound = sum(widths) ** -0.5
        weights, bias = [torch.empty(width, outputs) for width in widths], torch.zeros(outputs)
        if std is None:
            for tensor in (*weights, bias):
                tensor.uniform_(-bound, bound, generator=rng)
        else:
            for tensor in weights:
                tensor.normal_(0, std, generator=rng)
        self.weights = nn.ParameterList(weights)
        self.bias = nn.Parameter(bias)

    def forward(self, *inputs: Tensor) -> Tensor:
        weights = iter(self.weights)
        output = torch.addmm(self.bias, inputs[0], next(weights))
        for part, weight in zip(inputs[1:], weights, strict=True):
            if part.is_floating_point():
                output.addmm_(part, weight)
            else:
                output.add_(weight.index_select(0, part))
        return output


def relu_layers(widths: Sequence[int], rng: torch.Generator) -> nn.Sequential:
    rounds = ((Dense([a], b, rng), nn.ReLU()) for a, b in pairwise(widths))
    return nn.Sequential(*(layer for pair in rounds for layer in pair))


def perceptron(widths: Sequence[int], rng: torch.Generator) -> nn.Sequential:
    """ReLU layers, and a last one that is linear."""
    return relu_layers(widths[:-1], rng).append(Dense(widths[-2:-1], widths[-1], rng))


def normal(rows: int, width: int, rng: torch.Generator) -> Tensor:
    return torch.randn(rows, width, generator=rng, device=rng.device)


def with_one_hot(rows: Tensor, codes: Tensor | None, size: int) -> Tensor:
    """Each row joined to the one-hot vector of its code, if there are codes."""
    if codes is None:
        return rows
    return torch.cat([rows, rows.new_zeros(len(rows), size).scatter_(1, codes[:, None], 1.0)], 1)


def dropout_mask(like: Tensor, rate: float, rng: torch.Generator) -> Tensor:
    """0 with chance `rate` (to the nearest 1/256) and otherwise the factor that keeps the mean.

    Each 64-bit draw gives eight decisions, which is several times faster than `bernoulli_`.
    """
    dropped = round(rate * 256)
    words = torch.empty(-(-like.numel() // 8), dtype=torch.int64, device=like.device)
    draws = words.random_(-(2**63), None, generator=rng).view(torch.uint8)[: like.numel()]
    kept = draws.view(like.shape).to(like.dtype).sub_(dropped - 1).clamp_(0, 1)
    return kept.mul_(256 / (256 - dropped))
