"""The generator: noise and a condition, through residual blocks, to logits and alphas."""

import torch
from torch import Tensor, nn

from synth.models.layers import Dense, with_one_hot
from synth.spec.gans import GanSettings

CONDITION_LOGIT = 15.0
NOISE_LOGIT = 4.0


class RowGenerator(nn.Module):
    """h = [z, c]; each block makes h = [h, ReLU(BatchNorm(Linear(h)))]; the output is Linear(h).

    `flow`, if given, first maps [z, c] to a vector of the same width.
    """

    def __init__(
        self,
        settings: GanSettings,
        conditions: int,
        outputs: int,
        rng: torch.Generator,
        flow: nn.Module | None,
    ) -> None:
        super().__init__()
        self.conditions, self.flow, widths = conditions, flow, settings.generator_widths
        self.inputs = inputs = [settings.noise, conditions] if conditions else [settings.noise]
        self.blocks = nn.ModuleList(
            Dense([*inputs, *widths[:i]], width, rng) for i, width in enumerate(widths)
        )
        # Momentum 1 keeps the last batch's statistics, and training ends on a large batch.
        self.norms = nn.ModuleList(nn.BatchNorm1d(width, momentum=1.0) for width in widths)
        self.output = Dense([*inputs, *widths], outputs, rng)

    def forward(self, noise: Tensor, conditions: Tensor | None) -> Tensor:
        """(rows, outputs), from (rows, noise) and (rows,) conditions."""
        parts = [noise] if conditions is None else [noise, conditions]
        if self.flow is not None:
            state = self.flow(with_one_hot(noise, conditions, self.conditions))
            parts = list(state.split(self.inputs, dim=1))
        for block, norm in zip(self.blocks, self.norms, strict=True):
            parts.append(norm(block(*parts)).relu_())
        return self.output(*parts)

    @torch.no_grad()
    def start_at(self, marginals: Tensor, condition_slots: Tensor, rng: torch.Generator) -> None:
        """Begin near the (slots,) marginal logits, obeying the condition and swayed by the noise.

        Columns depend on each other only through the noise, and from small weights it takes
        thousands of steps before the noise decides anything.
        """
        slots = len(marginals)
        self.output.bias[:slots] = marginals
        weights = list(self.output.weights)
        if self.conditions:
            own = torch.arange(self.conditions), condition_slots
            weights.pop(1)[own] += CONDITION_LOGIT - marginals[condition_slots]
        std = NOISE_LOGIT / sum(map(len, weights)) ** 0.5
        for weight in weights:
            weight[:, :slots].normal_(0, std, generator=rng)
