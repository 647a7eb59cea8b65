"""VEEGAN (Srivastava et al., NeurIPS 2017), as the CTGAN paper's benchmark ran it on tables."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.models.layers import Dense, dropout_mask, normal, perceptron, relu_layers
from synth.models.layout import Encoded, Span
from synth.models.neural import NeuralModel, Trainer, descend
from synth.models.plain_gan import BETAS, MATCHING_ROWS, logistic_loss, matching_line
from synth.models.training import Step
from synth.models.vectors import RowVectors
from synth.spec.plain_gans import VeeganSettings

DROPOUT = 0.5
DECAY = 1e-6
MATCHING_ROUNDS = 300
MAX_MATCHING_CELLS = 2**23


class PairCritic(nn.Module):
    """The logit that a row and a noise vector are a real row and its reconstruction."""

    def __init__(self, row: int, settings: VeeganSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.hidden = Dense([row, settings.noise], settings.critic_width, rng)
        self.head = Dense([settings.critic_width], 1, rng)

    def forward(self, rows: Tensor, noise: Tensor, rng: torch.Generator) -> Tensor:
        hidden = self.hidden(rows, noise).relu()
        return self.head(hidden * dropout_mask(hidden, DROPOUT, rng))


class Veegan(NeuralModel[VeeganSettings]):
    def __init__(self, spans: Sequence[Span], settings: VeeganSettings, seed: int) -> None:
        super().__init__(settings, seed)
        self.vectors, rng = RowVectors(spans), self.weights_rng("generator")
        self.hidden = relu_layers([settings.noise, *settings.widths], rng)
        self.output = Dense(settings.widths[-1:], self.vectors.width, rng)

    def new_step(self, trainer: Trainer) -> Step:
        settings, data, rng, width = self.settings, trainer.data, trainer.rng, self.vectors.width
        if settings.warm_start:
            start = [self.vectors.marginal_logits(), data.alphas.mean(0).atanh()]
            self.output.bias.data.copy_(torch.cat(start))
        weights_rng = self.weights_rng("critic")
        # The reconstructor maps a row back to its noise.
        reconstructor = perceptron([width, *settings.widths, settings.noise], weights_rng)
        weights = [*self.parameters(), *trainer.add_network("inverse", reconstructor).parameters()]
        critic = trainer.add_network("critic", PairCritic(width, settings, weights_rng))
        options = {"betas": BETAS, "weight_decay": DECAY}
        adam = trainer.add_adam("generator", weights, **options)
        critic_adam = trainer.add_adam("critic", critic.parameters(), **options)

        def step() -> dict[str, Tensor]:
            real = self.vectors.expand(data[trainer.random_rows()])
            noise = normal(len(real), settings.noise, rng)
            fake = self.soft_rows(noise)
            with torch.no_grad():
                traced = reconstructor(real)
            logits = critic(real, traced, rng), critic(fake.detach(), noise, rng)
            losses = {"critic": descend(logistic_loss(*logits), critic_adam)}
            error = F.mse_loss(reconstructor(fake), noise)
            losses["generator"] = descend(error - critic(fake, noise, rng).mean(), adam)
            return losses | {"reconstruction": error}

        return step

    def soft_rows(self, noise: Tensor) -> Tensor:
        """What the critic sees: a plain softmax over each span, and tanh on each alpha."""
        logits, alphas = self.vectors.split(self.output(self.hidden(noise)))
        return torch.cat([self.vectors.softmax(logits).T, alphas], 1)

    def finish(self, trainer: Trainer) -> None:
        if not self.settings.match_marginals:
            return
        data, rng = trainer.data, trainer.rng
        slots, weight, bias = self.vectors.slots, self.output.weights[0], self.output.bias
        rows = min(MATCHING_ROWS, MAX_MATCHING_CELLS // slots)
        hidden = self.hidden(normal(rows, self.settings.noise, rng))
        bias[:slots] += self._matching_shifts(self.vectors.split(self.output(hidden))[0], data)
        output = self.output(hidden)
        codes = self.vectors.sample(output, rng).codes
        scale, shift = matching_line(self.vectors.spans, output[:, slots:], codes, data)
        weight[:, slots:] *= scale
        bias[slots:] = bias[slots:] * scale + shift

    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        output = self.output(self.hidden(normal(rows, self.settings.noise, rng)))
        read = self.vectors.sample if self.settings.match_marginals else self.vectors.likeliest
        return read(output, rng)

    def _matching_shifts(self, logits: Tensor, data: Encoded) -> Tensor:
        """Iterative proportional fitting of (slots, rows) logits to the real frequencies."""
        counts = self.vectors.count_slots(data.codes)
        wanted, shifts = counts.clamp(min=1e-3) / len(data), logits.new_zeros(len(logits))
        for _ in range(MATCHING_ROUNDS):
            error = (wanted / self.vectors.softmax(logits + shifts[:, None]).mean(1)).log()
            shifts += error
            if error.abs().max() < 0.01:
                break
        return shifts


build = Veegan
