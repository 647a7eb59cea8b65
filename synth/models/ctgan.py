"""CTGAN (Xu et al., NeurIPS 2019, arXiv 1907.00503)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from synth.models.adversarial.critic import Critic, leaky_gate
from synth.models.adversarial.model import AdversarialModel
from synth.models.layers import Dense
from synth.spec.gans import CtganSettings, GanSettings


class PackedCritic(Critic):
    """Rounds of Linear, LeakyReLU and Dropout, then one output, differentiated in closed form.

    D is piecewise linear: layer k is h -> (h W_k + b_k) * m_k, where the gate m_k holds each
    unit's slope and dropout factor. With the gates fixed, g = grad D is a chain of products, and
    the gradient of a penalty P(g) with respect to the weights is that of D without its biases at
    the input dP/dg. So one product a layer gives the gradient of the whole loss.
    """

    def __init__(self, inputs: int, settings: GanSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.settings = settings
        widths = [inputs, *settings.critic_widths]
        layers = [Dense([a], b, rng) for a, b in pairwise(widths)]
        self.weights = nn.ParameterList(layer.weights[0] for layer in layers)
        self.biases = nn.ParameterList(layer.bias for layer in layers)
        # An output bias would cancel in every loss.
        self.head = nn.Parameter(Dense(widths[-1:], 1, rng).weights[0].detach()[:, 0])

    def forward(self, packs: Tensor, rng: torch.Generator) -> Tensor:
        """(packs,) scores."""
        hidden, _ = self._layers(torch.addmm(self.biases[0], packs, self.weights[0]), rng)
        return hidden[-1] @ self.head

    @torch.no_grad()
    def set_gradients(
        self, real: Tensor, fake: Tensor, mix: Tensor, rng: torch.Generator
    ) -> dict[str, Tensor]:
        n = len(real)
        weights, mixed = list(self.weights), slice(2 * n, None)
        inputs = real.new_empty(3 * n, real.shape[1])
        inputs[:n], inputs[n : 2 * n] = real, fake
        first = torch.addmm(self.biases[0], inputs[: 2 * n], weights[0])
        # The first layer is linear, so mixing its outputs spares a product with the mixed packs.
        hidden, gates = self._layers(torch.cat([first, first[:n].lerp(first[n:], mix)]), rng)
        signs = real.new_ones(3 * n, 1)
        signs[:n], signs[n : 2 * n] = -1 / n, 1 / n
        distance = -(signs[: 2 * n, 0] @ hidden[-1][: 2 * n] @ self.head)
        deltas = self._deltas(signs, gates)

        slopes = torch.mm(deltas[0][mixed], weights[0].T, out=inputs[mixed])
        norms = slopes.norm(dim=1, keepdim=True).clamp_(min=1e-12)
        excess = norms - self.settings.target_slope
        penalty = self.settings.penalty * excess.square().mean()
        slopes *= (2 * self.settings.penalty / n) * excess / norms

        for weight, bias, output, gate, delta in zip(
            weights, self.biases, hidden, gates, deltas, strict=True
        ):
            torch.mul(inputs[mixed] @ weight, gate[mixed], out=output[mixed])
            weight.grad = torch.mm(inputs.T, delta, out=weight.grad)
            bias.grad = delta[: 2 * n].sum(0)
            inputs = output
        self.head.grad = signs[:, 0] @ inputs
        return {"critic": penalty - distance, "penalty": penalty}

    @torch.no_grad()
    def score_and_slope(self, fake: Tensor, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        hidden, gates = self._layers(torch.addmm(self.biases[0], fake, self.weights[0]), rng)
        deltas = self._deltas(1 / len(fake), gates)
        return (hidden[-1] @ self.head).mean(), deltas[0] @ self.weights[0].T

    def _layers(self, linear: Tensor, rng: torch.Generator) -> tuple[list[Tensor], list[Tensor]]:
        """Every layer's output and gate, from the first layer's linear part."""
        hidden: list[Tensor] = []
        gates = []
        for weight, bias in zip(self.weights, self.biases, strict=True):
            if hidden:
                linear = torch.addmm(bias, hidden[-1], weight)
            gate = leaky_gate(linear, self.settings.dropout, rng)
            hidden.append(linear * gate)
            gates.append(gate)
        return hidden, gates

    def _deltas(self, signs: Tensor | float, gates: list[Tensor]) -> list[Tensor]:
        """The gradient of sum(signs * D) with respect to every layer's linear part."""
        deltas = [signs * self.head * gates[-1]]
        for k in range(len(gates) - 1, 0, -1):
            deltas.insert(0, (deltas[0] @ self.weights[k].T).mul_(gates[k - 1]))
        return deltas


class Ctgan(AdversarialModel[CtganSettings]):
    def build_critic(self, inputs: int, rng: torch.Generator) -> Critic:
        return PackedCritic(inputs, self.settings, rng)


build = Ctgan
