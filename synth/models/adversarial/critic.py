"""What the training loop asks of a critic."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from synth.models.layers import dropout_mask

SLOPE = 0.2
"""Of every LeakyReLU, below zero."""


def leaky_gate(linear: Tensor, dropout: float, rng: torch.Generator) -> Tensor:
    """The factors by which LeakyReLU and then Dropout multiply `linear`.

    As constants, they spare a penalty's gradient a whole pass that would carry only zeros.
    """
    gate = linear.detach().sign().clamp_(min=SLOPE)
    return gate.mul_(dropout_mask(gate, dropout, rng)) if dropout else gate


class Critic(nn.Module, ABC):
    """A score D for each pack of rows. Every batch here is (packs, rows a pack * row width).

    Its loss is mean D(fake) - mean D(real) + penalty * mean (|grad D(mixed)| - target_slope)^2,
    where mixed = real + mix * (fake - real), with one number in `mix` (packs, 1) for each pack.
    """

    @abstractmethod
    def set_gradients(
        self, real: Tensor, fake: Tensor, mix: Tensor, rng: torch.Generator
    ) -> dict[str, Tensor]:
        """Put the loss's gradient in each parameter's `grad`, and return figures to report."""

    @abstractmethod
    def score_and_slope(self, fake: Tensor, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """Mean D(fake), and its gradient with respect to `fake`."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters())}]

    def constrain(self) -> None:
        """Bring parameters back within their bounds after an update."""
