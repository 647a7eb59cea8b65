"""TVAE (Xu et al., NeurIPS 2019): a variational autoencoder over CTGAN's row vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from synth.models.base import Model, keep_wanted
from synth.models.checkpoint import Stateful
from synth.models.device import graphed
from synth.models.layers import Dense, fused_adam, relu_layers
from synth.models.layout import Encoded, Span, Wanted
from synth.models.training import Run, Step
from synth.models.vectors import RowVectors, in_chunks
from synth.seeds import derive_seed
from synth.spec.gans import TvaeSettings

DEVIATION_RANGE = (0.01, 1.0)


class Tvae(Model):
    """Only the decoder is kept: the encoder, which maps real rows, ends with training."""

    def __init__(self, spans: Sequence[Span], settings: TvaeSettings, seed: int) -> None:
        super().__init__()
        self.settings, self.seed = settings, seed
        self.vectors = RowVectors(spans)
        rng = torch.Generator().manual_seed(derive_seed(seed, "decoder"))
        self.decoder = relu_layers([settings.latent, *settings.widths], rng)
        self.output = Dense(settings.widths[-1:], self.vectors.width, rng)
        self.deviations = nn.Parameter(torch.full([self.vectors.width - self.vectors.slots], 0.1))
        if settings.warm_start:
            self.output.bias.data[: self.vectors.slots] = self.vectors.marginal_logits()

    def fit(self, data: Encoded, run: Run) -> None:
        step, state = self.new_step(data, run)
        run.repeat(step, self.settings.steps(len(data), run.epochs), state)

    def new_step(self, data: Encoded, run: Run) -> tuple[Step, dict[str, Stateful]]:
        """A training step, and all that a checkpoint needs to carry on exactly."""
        settings, rng = self.settings, run.generator("batches")
        encoder, size = self.new_encoder().to(run.device), settings.batch_on(run.device, run.epochs)
        groups = [{"params": [*self.parameters(), *encoder.parameters()]}]
        adam = fused_adam(groups, settings.learning_rate, (0.9, 0.999), 1e-5, rng.device)

        def step() -> dict[str, Tensor]:
            rows = torch.randint(len(data), [size], generator=rng, device=rng.device)
            reconstruction, divergence = self.losses(encoder, data[rows], rng)
            adam.zero_grad()
            (settings.reconstruction_weight * reconstruction + divergence).backward()
            adam.step()
            self.deviations.data.clamp_(*DEVIATION_RANGE)
            return {"reconstruction": reconstruction.detach(), "kl": divergence.detach()}

        return graphed(step, [rng]), {"model": self, "encoder": encoder, "adam": adam, "rng": rng}

    def new_encoder(self) -> nn.Module:
        rng = torch.Generator().manual_seed(derive_seed(self.seed, "encoder"))
        hidden = relu_layers([self.vectors.width, *self.settings.widths], rng)
        return hidden.append(Dense(self.settings.widths[-1:], 2 * self.settings.latent, rng))

    def losses(
        self, encoder: nn.Module, rows: Encoded, rng: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """A row's mean -log p(row | z), less a constant, and mean KL(q(z | row) || normal)."""
        slots, alphas = self.vectors.slots_of(rows.codes), rows.alphas
        mean, log_variance = encoder(self.vectors.expand(rows)).chunk(2, dim=1)
        deviation = (log_variance / 2).exp()
        latent = mean + deviation * torch.randn(mean.shape, generator=rng, device=rng.device)
        logits, centres = self.vectors.split(self.output(self.decoder(latent)))
        discrete = self.vectors.cross_entropy(logits, slots)
        gaussian = ((alphas - centres) / self.deviations).square() / 2 + self.deviations.log()
        continuous = (gaussian * self.vectors.has_spread(slots)).sum()
        divergence = (mean.square() + deviation.square() - 1 - log_variance).sum() / 2
        return (discrete + continuous) / len(slots), divergence / len(slots)

    @torch.no_grad()
    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        return in_chunks(rows, lambda n: keep_wanted(self._draw(n, generator), wanted, generator))

    def _draw(self, rows: int, rng: torch.Generator) -> Encoded:
        latent = torch.randn(rows, self.settings.latent, generator=rng, device=rng.device)
        noise = torch.randn(rows, len(self.deviations), generator=rng, device=rng.device)
        return self.vectors.sample(self.output(self.decoder(latent)), rng, self.deviations * noise)


build = Tvae
