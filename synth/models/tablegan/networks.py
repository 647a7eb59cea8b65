"""TableGAN's convolutional networks, which start at DCGAN's weights.

A map is held flat, as (rows, side * side * channels) with the channels last. A convolution that
covers the whole map is then one matrix product, and batch normalisation reads memory in order.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.models.layers import LEAKY_SLOPE, Dense

KERNEL, STRIDE, PADDING = 4, 2, 1
START_DEVIATION = 0.02
MAX_BLOCKS = 3
MAX_PRODUCT_SIDE = 8
"""Up to this side, two small matrix products beat a library's convolution of one channel.
At a side of 4 they nearly halve a training step."""


class Halving(nn.Module):
    """The convolution from a map of `side` and `fine` channels to one of half the side and
    `coarse` channels. `transposed`, it goes the other way.

    patches: (side^2, positions * 16) of 0 and 1, the cell under each tap at each position.
    """

    patches: Tensor | None

    def __init__(
        self, side: int, fine: int, coarse: int, transposed: bool, rng: torch.Generator
    ) -> None:
        super().__init__()
        self.side, self.coarse, self.transposed = side, coarse, transposed
        kernel = torch.empty(coarse, KERNEL, KERNEL, fine)
        self.kernel = nn.Parameter(kernel.normal_(0, START_DEVIATION, generator=rng))
        patches = None
        if fine == 1 and side <= MAX_PRODUCT_SIDE:
            each_cell = torch.eye(side**2).view(-1, 1, side, side)
            patches = F.unfold(each_cell, KERNEL, 1, PADDING, STRIDE).mT.flatten(1)
        self.register_buffer("patches", patches, persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        if self.patches is None:
            return self._convolved(maps)
        rows, taps = len(maps), self.kernel.flatten(1)
        if self.transposed:
            return (maps.view(-1, self.coarse) @ taps).view(rows, -1) @ self.patches.T
        return ((maps @ self.patches).view(-1, KERNEL**2) @ taps.T).view(rows, -1)

    def _convolved(self, maps: Tensor) -> Tensor:
        side = self.side // STRIDE if self.transposed else self.side
        images = maps.view(len(maps), side, side, -1).permute(0, 3, 1, 2)
        convolve = F.conv_transpose2d if self.transposed else F.conv2d
        output = convolve(images, self.kernel.permute(0, 3, 1, 2), None, STRIDE, PADDING)
        return output.permute(0, 2, 3, 1).flatten(1).contiguous()


class Activated(nn.Module):
    """Batch normalisation of each channel, then a ReLU that may leak."""

    def __init__(self, channels: int, slope: float, rng: torch.Generator) -> None:
        super().__init__()
        self.channels, self.slope = channels, slope
        # Momentum 1 keeps the last batch's statistics, and training ends on a large batch.
        self.norm = nn.BatchNorm1d(channels, momentum=1.0)
        self.norm.weight.data.normal_(1, START_DEVIATION, generator=rng)

    def forward(self, maps: Tensor) -> Tensor:
        return F.leaky_relu(self.norm(maps.view(-1, self.channels)), self.slope).view_as(maps)


class SquareGenerator(nn.Module):
    """Noise to (rows, side^2) scores, whose tanh are the cells. `start` is added to each row."""

    start: Tensor

    def __init__(self, noise: int, side: int, channels: int, rng: torch.Generator) -> None:
        super().__init__()
        shapes = map_shapes(side, channels)
        self.layers = nn.Sequential(Dense([noise], _size(shapes[-1]), rng, START_DEVIATION))
        # The batch normalisation that follows has the one bias that a convolution has a channel.
        self.layers[0].bias.requires_grad_(False)
        for (_, coarse), (fine_side, fine) in pairwise(reversed(shapes)):
            self.layers.append(Activated(coarse, 0.0, rng))
            self.layers.append(Halving(fine_side, fine, coarse, True, rng))
        self.bias = nn.Parameter(torch.zeros(1))
        self.register_buffer("start", torch.zeros(side**2))

    def forward(self, noise: Tensor) -> Tensor:
        return self.layers(noise) + (self.bias + self.start)


def new_discriminator(side: int, channels: int, rng: torch.Generator) -> nn.Sequential:
    """(rows, side^2) cells to (rows, 1) logits: the critic, and the classifier."""
    shapes, layers = map_shapes(side, channels), nn.Sequential()
    for (fine_side, fine), (_, coarse) in pairwise(shapes):
        layers.append(Halving(fine_side, fine, coarse, False, rng))
        layers.append(Activated(coarse, LEAKY_SLOPE, rng))
    return layers.append(Dense([_size(shapes[-1])], 1, rng, START_DEVIATION))


def map_shapes(side: int, channels: int) -> list[tuple[int, int]]:
    """The side and the channels of each map, from the square down."""
    shapes = [(side, 1)]
    while shapes[-1][0] >= KERNEL and len(shapes) <= MAX_BLOCKS:
        shapes.append((shapes[-1][0] // STRIDE, channels * 2 ** (len(shapes) - 1)))
    return shapes


def _size(shape: tuple[int, int]) -> int:
    side, channels = shape
    return side**2 * channels
