import math

import torch
from torch.distributions import Categorical, Normal, kl_divergence

from synth.models.layers import perceptron
from synth.models.training import Run
from synth.models.tvae import Tvae
from synth.spec.gans import TvaeSettings
from tests.synth.models.rows import example_rows, stream

SPANS, ROWS = example_rows(200)


def test_the_losses_are_the_two_terms_of_the_evidence_bound():
    model = Tvae(SPANS, TvaeSettings(latent=4), 0)
    encoder = perceptron([9, 16, 8], stream(1))
    mean, log_variance = encoder(model.vectors.expand(ROWS)).chunk(2, dim=1)
    posterior = Normal(mean, (log_variance / 2).exp())
    latent = mean + posterior.scale * torch.randn(200, 4, generator=stream())
    *logits, centres = model.output(model.decoder(latent)).split([3, 3, 2, 1], dim=1)

    columns = zip(logits, ROWS.codes.T, strict=True)
    codes = sum(Categorical(logits=part).log_prob(column) for part, column in columns)
    alphas = Normal(centres.tanh(), 0.1).log_prob(ROWS.alphas)[:, 0] + math.log(2 * math.pi) / 2
    reconstruction = -(codes + alphas * (ROWS.codes[:, 1] > 0)).mean()
    divergence = kl_divergence(posterior, Normal(0, 1)).sum(1).mean()
    torch.testing.assert_close(model.losses(encoder, ROWS, stream()), (reconstruction, divergence))


def test_the_deviation_is_learnt_within_its_bounds(seed):
    model = Tvae(SPANS, TvaeSettings(), seed)
    model.deviations.data.fill_(3.0)
    model.fit(ROWS, Run(seed, epochs=5))
    assert 0.99 < model.deviations.item() < 1
