"""VEEGAN (Srivastava et al., NeurIPS 2017), as the CTGAN paper's benchmark ran it on tables."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.models.checkpoint import Stateful
from synth.models.device import graphed
from synth.models.layers import Dense, dropout_mask, fused_adam, relu_layers
from synth.models.layout import Encoded, Span
from synth.models.plain_gan import (
    BETAS,
    MATCHING_ROWS,
    PlainGan,
    descend,
    logistic_loss,
    matching_line,
)
from synth.models.training import Run, Step
from synth.models.vectors import RowVectors
from synth.seeds import derive_seed
from synth.spec.plain_gans import VeeganSettings

DROPOUT = 0.5
DECAY = 1e-6
MATCHING_ROUNDS = 300
MOST_MATCHING_CELLS = 2**23


class PairCritic(nn.Module):
    """The logit that a row and a noise vector are a real row and its reconstruction."""

    def __init__(self, row: int, settings: VeeganSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.hidden = Dense([row, settings.noise], settings.critic_width, rng)
        self.head = Dense([settings.critic_width], 1, rng)

    def forward(self, rows: Tensor, noise: Tensor, rng: torch.Generator) -> Tensor:
        hidden = self.hidden(rows, noise).relu()
        return self.head(hidden * dropout_mask(hidden, DROPOUT, rng))


class Veegan(PlainGan):
    settings: VeeganSettings

    def __init__(self, spans: Sequence[Span], settings: VeeganSettings, seed: int) -> None:
        super().__init__()
        self.settings, self.seed = settings, seed
        self.vectors = RowVectors(spans)
        rng = torch.Generator().manual_seed(derive_seed(seed, "generator"))
        self.hidden = relu_layers([settings.noise, *settings.widths], rng)
        self.output = Dense(settings.widths[-1:], self.vectors.width, rng)

    def new_step(self, data: Encoded, run: Run) -> tuple[Step, dict[str, Stateful]]:
        settings, rng = self.settings, run.generator("batches")
        size = settings.batch_on(run.device, run.epochs)
        if settings.warm_start:
            start = [self.vectors.marginal_logits(), data.alphas.mean(0).atanh()]
            self.output.bias.data.copy_(torch.cat(start))
        critic, reconstructor = (network.to(run.device) for network in self.new_helpers())
        critic_adam, adam = (
            fused_adam([{"params": weights}], settings.learning_rate, BETAS, DECAY, rng.device)
            for weights in (
                [*critic.parameters()],
                [*self.parameters(), *reconstructor.parameters()],
            )
        )

        def step() -> dict[str, Tensor]:
            rows = torch.randint(len(data), [size], generator=rng, device=rng.device)
            real, noise = self.vectors.expand(data[rows]), self._noise(size, rng)
            fake = self.soft_rows(noise)
            with torch.no_grad():
                traced = reconstructor(real)
            logits = critic(real, traced, rng), critic(fake.detach(), noise, rng)
            losses = {"critic": descend(logistic_loss(*logits), critic_adam)}
            error = F.mse_loss(reconstructor(fake), noise)
            losses["generator"] = descend(error - critic(fake, noise, rng).mean(), adam)
            return losses | {"reconstruction": error.detach()}

        networks = {"model": self, "critic": critic, "reconstructor": reconstructor}
        optimisers = {"critic_adam": critic_adam, "adam": adam}
        return graphed(step, [rng]), {**networks, **optimisers, "rng": rng}

    def new_helpers(self) -> tuple[nn.Module, nn.Module]:
        """The critic, and the reconstructor, which maps a row back to its noise."""
        settings, width = self.settings, self.vectors.width
        rng = torch.Generator().manual_seed(derive_seed(self.seed, "critic"))
        reconstructor = relu_layers([width, *settings.widths], rng)
        reconstructor.append(Dense(settings.widths[-1:], settings.noise, rng))
        return PairCritic(width, settings, rng), reconstructor

    def soft_rows(self, noise: Tensor) -> Tensor:
        """What the critic sees: a plain softmax over each span, and tanh on each alpha."""
        logits, alphas = self.vectors.split(self.output(self.hidden(noise)))
        chances = self.vectors.softmax(logits)
        # Zero in value, and so this has the softmax's value and its gradient.
        change = chances * (logits - logits.detach())
        chances = chances + change - chances * self.vectors.span_sums(change)
        return torch.cat([chances.T, alphas], 1)

    def finish(self, data: Encoded, rng: torch.Generator) -> None:
        if not self.settings.match_marginals:
            return
        slots, weight, bias = self.vectors.slots, self.output.weights[0], self.output.bias
        hidden = self.hidden(self._noise(min(MATCHING_ROWS, MOST_MATCHING_CELLS // slots), rng))
        bias[:slots] += self._matching_shifts(self.vectors.split(self.output(hidden))[0], data)
        output = self.output(hidden)
        codes = self.vectors.sample(output, rng).codes
        scale, shift = matching_line(self.vectors.spans, output[:, slots:], codes, data)
        weight[:, slots:] *= scale
        bias[slots:] = bias[slots:] * scale + shift

    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        output = self.output(self.hidden(self._noise(rows, rng)))
        read = self.vectors.sample if self.settings.match_marginals else self.vectors.likeliest
        return read(output, rng)

    def _matching_shifts(self, logits: Tensor, data: Encoded) -> Tensor:
        """Iterative proportional fitting of (slots, rows) logits to the real frequencies."""
        counts = self.vectors.slots_of(data.codes).flatten().bincount(minlength=len(logits))
        wanted, shifts = counts.clamp(min=1e-3) / len(data), logits.new_zeros(len(logits))
        for _ in range(MATCHING_ROUNDS):
            error = (wanted / self.vectors.softmax(logits + shifts[:, None]).mean(1)).log()
            shifts += error
            if error.abs().max() < 0.01:
                break
        return shifts

    def _noise(self, rows: int, rng: torch.Generator) -> Tensor:
        return torch.randn(rows, self.settings.noise, generator=rng, device=rng.device)


build = Veegan
