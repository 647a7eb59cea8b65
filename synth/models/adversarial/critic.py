"""CTGAN's critic, and the Wasserstein loss with a gradient penalty by which it learns."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from synth.models.layers import LEAKY_SLOPE, Dense, dropout_mask
from synth.spec.gans import GanSettings


class LeakyLayers(nn.ModuleList):
    """Rounds of Linear, LeakyReLU and Dropout."""

    def __init__(self, widths: list[int], dropout: float, rng: torch.Generator) -> None:
        super().__init__(Dense([a], b, rng) for a, b in pairwise(widths))
        self.dropout = dropout

    def forward(self, hidden: Tensor, rng: torch.Generator) -> Tensor:
        for layer in self:
            hidden = layer(hidden)
            # As a constant factor, this spares the penalty's gradient a whole pass of zeros.
            gate = hidden.detach().sign().clamp_(min=LEAKY_SLOPE)
            if self.dropout:
                gate *= dropout_mask(gate, self.dropout, rng)
            hidden = hidden * gate
        return hidden


class Critic(nn.Module):
    """A score D for each pack of rows. Every batch here is (packs, rows a pack * row width).

    Its loss is mean D(fake) - mean D(real) + penalty * mean (|grad D(mixed)| - target_slope)^2,
    where mixed = real + mix * (fake - real), with one number in `mix` (packs, 1) for each pack.
    """

    has_batch_norm = False

    def __init__(self, inputs: int, settings: GanSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.settings = settings
        self.rounds = LeakyLayers([inputs, *settings.critic_widths], settings.dropout, rng)
        self.output = Dense([self.add_features(settings.critic_widths[-1], rng)], 1, rng)

    def add_features(self, width: int, rng: torch.Generator) -> int:
        """Add the layers that `features` needs, and return the width of what it gives."""
        return width

    def forward(self, packs: Tensor, rng: torch.Generator, slope_only: bool = False) -> Tensor:
        """(packs,) scores. With `slope_only` they are differentiated once, and only in `packs`."""
        return self.output(self.features(self.rounds(packs, rng), rng, slope_only))[:, 0]

    def features(self, hidden: Tensor, rng: torch.Generator, slope_only: bool) -> Tensor:
        """What the output layer reads."""
        return hidden

    def set_gradients(
        self, real: Tensor, fake: Tensor, mix: Tensor, rng: torch.Generator
    ) -> dict[str, Tensor]:
        """Put the loss's gradient in each parameter's `grad`, and return figures to report."""
        self.zero_grad()
        if self.has_batch_norm:
            gap = self._backward(-self(real, rng).mean()) + self._backward(self(fake, rng).mean())
        else:
            on_real, on_fake = self(torch.cat([real, fake]), rng).chunk(2)
            gap = self._backward(on_fake.mean() - on_real.mean())
        mixed = real.lerp(fake, mix).requires_grad_()
        (slopes,) = torch.autograd.grad(self(mixed, rng).sum(), mixed, create_graph=True)
        excess = slopes.norm(dim=1) - self.settings.target_slope
        penalty = self._backward(self.settings.penalty * excess.square().mean())
        return {"critic": penalty + gap, "penalty": penalty}

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": self.settings.critic_learning_rate}]

    def constrain(self) -> None:
        """Bring parameters back within their bounds after an update."""

    def _backward(self, term: Tensor) -> Tensor:
        """Add one term's gradient at once, so that only one term's states are held at a time."""
        term.backward(inputs=[weight for weight in self.parameters() if weight.requires_grad])
        return term.detach()
