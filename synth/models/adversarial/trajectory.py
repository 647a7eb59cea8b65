"""OCT-GAN's critic, which judges a pack by the path that it takes under an ODE."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from synth.models.adversarial.critic import Critic, leaky_gate
from synth.models.adversarial.norm_relu import NormRelu
from synth.models.adversarial.ode import FIELD_STD, solve
from synth.models.adversarial.relu_field import ReluField
from synth.models.adversarial.runge_kutta import TABLEAUS
from synth.models.layers import Dense
from synth.spec.gans import OctganSettings

LEAST_GAP = 1e-3
"""Between neighbouring time points."""


class NormalisedField(nn.Module):
    """The paper's field: ReluField with BatchNorm before each ReLU.

    BatchNorm takes away whatever is added to all rows alike, so t and the biases are left out.
    """

    def __init__(self, width: int, rng: torch.Generator) -> None:
        super().__init__()
        self.first = nn.Parameter(FIELD_STD * torch.randn(width, 2 * width, generator=rng))
        self.second = nn.Parameter(FIELD_STD * torch.randn(2 * width, width, generator=rng))
        self.before, self.between, self.after = map(NormRelu, (width, 2 * width, width))

    def forward(self, time: Tensor, state: Tensor) -> Tensor:
        return self.after(self.between(self.before(state) @ self.first) @ self.second)


def _new_field(width: int, settings: OctganSettings, rng: torch.Generator) -> nn.Module:
    if settings.field_batch_norm:
        return NormalisedField(width, rng)
    return ReluField(width, TABLEAUS.get(settings.solver, ()), FIELD_STD, rng)


class TrajectoryCritic(Critic):
    """D = head([h(0), h(t_1), ..., h(t_m)]), with trained times 0 < t_1 < ... < t_m = 1."""

    def __init__(self, inputs: int, settings: OctganSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.settings = settings
        width = settings.critic_widths[-1]
        self.rounds = nn.ModuleList(
            Dense([a], b, rng) for a, b in pairwise([inputs, *settings.critic_widths])
        )
        has_ode = settings.ablation != "only_G"
        self.field = _new_field(width, settings, rng) if has_ode else None
        segments = settings.segments if has_ode else 0
        self.inner_times = nn.Parameter(
            torch.linspace(0, 1, segments + 1)[1:-1].clone(),
            requires_grad=segments > 1 and settings.ablation != "fixed",
        )
        joined = (segments + 1) * width
        self.head = nn.ModuleList(
            Dense([a], b, rng) for a, b in pairwise([joined, 2 * joined, joined, 1])
        )

    def forward(self, packs: Tensor, rng: torch.Generator, slope_only: bool = False) -> Tensor:
        """(packs,) scores. With `slope_only` they are differentiated once, and only in `packs`."""
        for layer in self.rounds:
            packs = layer(packs)
            packs = packs * leaky_gate(packs, self.settings.dropout, rng)
        return self.score(self.trajectory(packs, slope_only), rng)

    def score(self, path: Tensor, rng: torch.Generator) -> Tensor:
        *hidden, last = self.head
        for layer in hidden:
            path = layer(path)
            path = path * leaky_gate(path, 0, rng)
        return last(path)[:, 0]

    def trajectory(self, start: Tensor, slope_only: bool = False) -> Tensor:
        """(packs, (m + 1) * w): the states side by side."""
        if self.field is None:
            return start
        inner = self.inner_times.detach() if slope_only else self.inner_times
        times = torch.cat([inner.new_zeros(1), inner, inner.new_ones(1)])
        states = [start]
        for piece in [times] if self.settings.one_solve else times.unfold(0, 2, 1):
            path = solve(self.field, states[-1], piece, self.settings, () if slope_only else None)
            states += path[1:]
        return torch.cat(states, dim=1)

    def set_gradients(
        self, real: Tensor, fake: Tensor, mix: Tensor, rng: torch.Generator
    ) -> dict[str, Tensor]:
        self.zero_grad()
        if self.settings.field_batch_norm:
            gap = self._learn(-self(real, rng).mean()) + self._learn(self(fake, rng).mean())
        else:
            on_real, on_fake = self(torch.cat([real, fake]), rng).chunk(2)
            gap = self._learn(on_fake.mean() - on_real.mean())
        mixed = real.lerp(fake, mix).requires_grad_()
        (slopes,) = torch.autograd.grad(self(mixed, rng).sum(), mixed, create_graph=True)
        excess = slopes.norm(dim=1) - self.settings.target_slope
        penalty = self._learn(self.settings.penalty * excess.square().mean())
        times = {f"time_{i}": time for i, time in enumerate(self.inner_times.detach(), start=1)}
        return {"critic": penalty + gap, "penalty": penalty, **times}

    def _learn(self, term: Tensor) -> Tensor:
        """Add one term's gradient at once, so that only one solve's states are held at a time."""
        term.backward(inputs=[weight for weight in self.parameters() if weight.requires_grad])
        return term.detach()

    def score_and_slope(self, fake: Tensor, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        fake = fake.detach().requires_grad_()
        score = self(fake, rng, slope_only=True).mean()
        return score.detach(), torch.autograd.grad(score, fake)[0]

    def parameter_groups(self) -> list[dict[str, Any]]:
        weights = [weight for weight in self.parameters() if weight is not self.inner_times]
        times = {"lr": self.settings.time_learning_rate, "betas": (0.9, 0.999), "weight_decay": 0}
        return [{"params": weights}, {"params": [self.inner_times], **times}]

    @torch.no_grad()
    def constrain(self) -> None:
        """Keep the time points in order, apart, and inside (0, 1)."""
        times = self.inner_times
        if times.requires_grad:
            gaps = LEAST_GAP * torch.arange(1, len(times) + 1, device=times.device)
            room = 1 - LEAST_GAP * (len(times) + 1)
            times.copy_((times - gaps).nan_to_num().clamp(0, room).cummax(0).values + gaps)
