import pytest
import torch
from torch.nn import functional as F

from synth.models.adversarial.critic import Critic
from synth.models.layers import dropout_mask
from synth.spec.gans import CtganSettings
from tests.synth.models.rows import stream

REAL, FAKE = torch.randn(2, 6, 20, generator=stream(1), dtype=torch.float64)
MIX = torch.rand(6, 1, generator=stream(2), dtype=torch.float64)


def plain_scores(critic, packs, rng):
    for layer in critic.rounds:
        packs = F.leaky_relu(layer(packs), 0.2)
        packs = packs * dropout_mask(packs, critic.settings.dropout, rng)
    return critic.output(packs)


@pytest.mark.parametrize("widths", [(7,), (9, 8, 7)])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_loss_and_its_gradients_equal_the_plain_ones(preset, widths):
    settings = CtganSettings(**{**CtganSettings.presets[preset], "critic_widths": widths})
    critic, rng = Critic(20, settings, stream()).double(), stream(3)

    on_real, on_fake = plain_scores(critic, torch.cat([REAL, FAKE]), rng).chunk(2)
    mixed = (REAL + MIX * (FAKE - REAL)).requires_grad_()
    on_mixed = plain_scores(critic, mixed, rng)
    (slopes,) = torch.autograd.grad(on_mixed.sum(), mixed, create_graph=True)
    penalty = settings.penalty * (slopes.norm(dim=1) - settings.target_slope).square().mean()
    loss = on_fake.mean() - on_real.mean() + penalty
    expected = torch.autograd.grad(loss, list(critic.parameters()))

    # The second call writes over the first one's gradients.
    for _ in range(2):
        losses = critic.set_gradients(REAL, FAKE, MIX, stream(3))
        torch.testing.assert_close(losses, {"critic": loss, "penalty": penalty})
        torch.testing.assert_close([weight.grad for weight in critic.parameters()], list(expected))
