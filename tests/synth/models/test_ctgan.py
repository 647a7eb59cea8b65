import pytest
import torch

from synth.models.ctgan import PackedCritic
from synth.models.layers import dropout_mask
from synth.spec.gans import CtganSettings
from tests.synth.models.rows import stream


def batches():
    real, fake = torch.randn(2, 6, 20, generator=stream(1), dtype=torch.float64)
    return real, fake, torch.rand(6, 1, generator=stream(2), dtype=torch.float64)


def plain_scores(critic, packs, masks):
    for weight, bias, mask in zip(critic.weights, critic.biases, masks, strict=True):
        packs = torch.nn.functional.leaky_relu(packs @ weight + bias, 0.2) * mask
    return packs @ critic.head


def same_masks(settings, packs):
    rng = stream(3)
    likes = [torch.empty(packs, width, dtype=torch.float64) for width in settings.critic_widths]
    return [dropout_mask(like, settings.dropout, rng) for like in likes]


@pytest.mark.parametrize("widths", [(7,), (9, 7), (9, 8, 7)])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_closed_form_gradients_equal_autograd(preset, widths):
    settings = CtganSettings(**{**CtganSettings.presets[preset], "critic_widths": widths})
    critic = PackedCritic(20, settings, stream()).double()
    real, fake, mix = batches()

    mixed = (real + mix * (fake - real)).requires_grad_()
    scores = plain_scores(critic, torch.cat([real, fake, mixed]), same_masks(settings, 18))
    on_real, on_fake, on_mixed = scores.chunk(3)
    (slopes,) = torch.autograd.grad(on_mixed.sum(), mixed, create_graph=True)
    penalty = settings.penalty * (slopes.norm(dim=1) - settings.target_slope).square().mean()
    loss = on_fake.mean() - on_real.mean() + penalty
    expected = torch.autograd.grad(loss, list(critic.parameters()))

    # The second call writes over the first one's gradients.
    for _ in range(2):
        losses = critic.set_gradients(real, fake, mix, stream(3))
        torch.testing.assert_close(losses, {"critic": loss, "penalty": penalty})
        torch.testing.assert_close([weight.grad for weight in critic.parameters()], list(expected))


def test_the_slope_that_the_generator_follows_equals_autograd():
    settings = CtganSettings(critic_widths=(9, 7), dropout=0.5)
    critic = PackedCritic(20, settings, stream()).double()
    fake = batches()[1].requires_grad_()
    score = plain_scores(critic, fake, same_masks(settings, 6)).mean()
    expected = score, *torch.autograd.grad(score, fake)
    torch.testing.assert_close(critic.score_and_slope(fake, stream(3)), expected)
