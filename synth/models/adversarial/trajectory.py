"""OCT-GAN's critic, which judges a pack by the path that it takes under an ODE."""

from typing import Any

import torch
from torch import Tensor, nn

from synth.models.adversarial.critic import Critic, LeakyLayers
from synth.models.adversarial.ode import FIELD_STD, solve
from synth.models.layers import Dense
from synth.spec.gans import OctganSettings

MIN_GAP = 1e-3
"""Between neighbouring time points."""


class CriticField(nn.Module):
    """ReLU, append t, Linear(2w), ReLU, Linear(w), ReLU. The paper has BatchNorm before a ReLU."""

    def __init__(self, width: int, has_batch_norm: bool, rng: torch.Generator) -> None:
        super().__init__()
        self.first = Dense([width, 1], 2 * width, rng, FIELD_STD)
        self.second = Dense([2 * width], width, rng, FIELD_STD)
        norm = nn.BatchNorm1d if has_batch_norm else nn.Identity
        norms = (norm(size, track_running_stats=False) for size in (width, 2 * width, width))
        self.before, self.between, self.after = norms

    def forward(self, time: Tensor, state: Tensor) -> Tensor:
        hidden = self.first(self.before(state).relu(), time.expand(len(state), 1))
        return self.after(self.second(self.between(hidden).relu())).relu()


class TrajectoryCritic(Critic):
    """D = head([h(0), h(t_1), ..., h(t_m)]), with trained times 0 < t_1 < ... < t_m = 1."""

    settings: OctganSettings

    def add_features(self, width: int, rng: torch.Generator) -> int:
        settings = self.settings
        segments = 0 if settings.ablation == "only_G" else settings.segments
        joined = (segments + 1) * width
        self.has_batch_norm = settings.field_batch_norm
        self.field = CriticField(width, self.has_batch_norm, rng) if segments else None
        self.head = LeakyLayers([joined, 2 * joined, joined], 0.0, rng)
        self.inner_times = nn.Parameter(
            torch.linspace(0, 1, segments + 1)[1:-1].clone(),
            requires_grad=segments > 1 and settings.ablation != "fixed",
        )
        return joined

    def features(self, hidden: Tensor, rng: torch.Generator, slope_only: bool) -> Tensor:
        return self.head(self.trajectory(hidden, slope_only), rng)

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
        times = {f"time_{i}": time for i, time in enumerate(self.inner_times.detach(), start=1)}
        return super().set_gradients(real, fake, mix, rng) | times

    def parameter_groups(self) -> list[dict[str, Any]]:
        weights = [weight for weight in self.parameters() if weight is not self.inner_times]
        times = {"lr": self.settings.time_learning_rate, "betas": (0.9, 0.999), "weight_decay": 0}
        return [
            {"params": weights, "lr": self.settings.critic_learning_rate},
            {"params": [self.inner_times], **times},
        ]

    @torch.no_grad()
    def constrain(self) -> None:
        """Keep the time points in order, apart, and inside (0, 1)."""
        times = self.inner_times
        if times.requires_grad:
            gaps = MIN_GAP * torch.arange(1, len(times) + 1, device=times.device)
            room = 1 - MIN_GAP * (len(times) + 1)
            times.copy_((times - gaps).nan_to_num().clamp(0, room).cummax(0).values + gaps)
