"""OCT-GAN (Kim et al., WWW 2021, arXiv 2105.14969): CTGAN with a neural ODE in each network."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.errors import InputError
from synth.models.adversarial.critic import Critic
from synth.models.adversarial.ode import FIELD_STD, solve
from synth.models.adversarial.trajectory import TrajectoryCritic
from synth.models.ctgan import Ctgan
from synth.models.layers import LEAKY_SLOPE, Dense
from synth.spec.gans import OctganSettings

MAX_CONDITIONS = 4000
"""The weights of the generator's ODE grow with the square of the condition's width."""


class InputFlow(nn.Module):
    """Carries the generator's input from t = 0 to 1: a homeomorphism, so near stays near."""

    def __init__(self, width: int, settings: OctganSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.settings = settings
        widths = [width + 1] * (settings.field_layers + 1)
        self.rounds = nn.ModuleList(Dense([a], b, rng, FIELD_STD) for a, b in pairwise(widths))
        # A warm start relies on the condition arriving intact, so the flow begins as the identity.
        self.last = Dense([width + 1], width, rng, 0.0 if settings.warm_start else FIELD_STD)

    def field(self, time: Tensor, state: Tensor) -> Tensor:
        hidden = F.rms_norm(state, state.shape[1:], eps=1e-8)
        hidden = torch.cat([hidden, time.expand(len(state), 1)], dim=1)
        for layer in self.rounds:
            hidden = F.leaky_relu_(layer(hidden), LEAKY_SLOPE)
        return self.last(hidden)

    def forward(self, state: Tensor, start: float = 0.0, end: float = 1.0) -> Tensor:
        times = torch.linspace(start, end, 2, dtype=state.dtype, device=state.device)
        return solve(self.field, state, times, self.settings, self.parameters())[-1]


class Octgan(Ctgan[OctganSettings]):
    @property
    def has_fixed_step(self) -> bool:
        return self.settings.solver != "dopri5" and not self.settings.adjoint

    def new_critic(self, inputs: int, rng: torch.Generator) -> Critic:
        return TrajectoryCritic(inputs, self.settings, rng)

    def new_flow(self, width: int, rng: torch.Generator) -> nn.Module | None:
        if self.settings.ablation == "only_D":
            return None
        if self.conditions.width > MAX_CONDITIONS:
            raise InputError(
                f"The table's columns have {self.conditions.width:,} categories in all, and octgan "
                f"takes {MAX_CONDITIONS:,}. Drop columns, or use its only_D preset or ctgan."
            )
        return InputFlow(width, self.settings, rng)


build = Octgan
