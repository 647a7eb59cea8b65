"""TVAE (Xu et al., NeurIPS 2019): a variational autoencoder over CTGAN's row vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from synth.models.layers import Dense, normal, perceptron, relu_layers
from synth.models.layout import Encoded, Span
from synth.models.neural import NeuralModel, Trainer, descend
from synth.models.training import Step
from synth.models.vectors import RowVectors, cross_entropy
from synth.spec.gans import TvaeSettings

DECAY = 1e-5
DEVIATION_RANGE = (0.01, 1.0)


class Tvae(NeuralModel[TvaeSettings]):
    def __init__(self, spans: Sequence[Span], settings: TvaeSettings, seed: int) -> None:
        super().__init__(settings, seed)
        self.vectors, rng = RowVectors(spans), self.weights_rng("decoder")
        self.decoder = relu_layers([settings.latent, *settings.widths], rng)
        self.output = Dense(settings.widths[-1:], self.vectors.width, rng)
        self.deviations = nn.Parameter(torch.full([self.vectors.width - self.vectors.slots], 0.1))
        if settings.warm_start:
            self.output.bias.data[: self.vectors.slots] = self.vectors.marginal_logits()

    def new_step(self, trainer: Trainer) -> Step:
        settings, rng = self.settings, trainer.rng
        widths = [self.vectors.width, *settings.widths, 2 * settings.latent]
        encoder = trainer.add_network("encoder", perceptron(widths, self.weights_rng("encoder")))
        weights = [*self.parameters(), *encoder.parameters()]
        adam = trainer.add_adam("model", weights, weight_decay=DECAY)

        def step() -> dict[str, Tensor]:
            error, divergence = self.losses(encoder, trainer.data[trainer.random_rows()], rng)
            descend(settings.reconstruction_weight * error + divergence, adam)
            self.deviations.data.clamp_(*DEVIATION_RANGE)
            return {"reconstruction": error, "kl": divergence}

        return step

    def losses(
        self, encoder: nn.Module, rows: Encoded, rng: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """A row's mean -log p(row | z), less a constant, and mean KL(q(z | row) || normal)."""
        slots, alphas = self.vectors.slots_of(rows.codes), rows.alphas
        mean, log_variance = encoder(self.vectors.expand(rows)).chunk(2, dim=1)
        deviation = (log_variance / 2).exp()
        latent = mean + deviation * normal(len(rows), self.settings.latent, rng)
        logits, centres = self.vectors.split(self.output(self.decoder(latent)))
        discrete = cross_entropy(self.vectors.softmax(logits), slots)
        gaussian = ((alphas - centres) / self.deviations).square() / 2 + self.deviations.log()
        continuous = (gaussian * self.vectors.has_spread(slots)).sum()
        divergence = (mean.square() + deviation.square() - 1 - log_variance).sum() / 2
        return (discrete + continuous) / len(slots), divergence / len(slots)

    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        output = self.output(self.decoder(normal(rows, self.settings.latent, rng)))
        noise = self.deviations * normal(rows, len(self.deviations), rng)
        return self.vectors.sample(output, rng, noise)


build = Tvae
