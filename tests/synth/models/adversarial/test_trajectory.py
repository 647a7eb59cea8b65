"""OCT-GAN's critic against a plain one, made of torch's and torchdiffeq's own parts."""

import pytest
import torch
from torch.nn import functional as F
from torchdiffeq import odeint

from synth.models.adversarial.trajectory import TrajectoryCritic
from synth.spec.gans import OctganSettings
from tests.synth.models.rows import stream

REAL, FAKE = torch.randn(2, 24, 5, generator=stream(1), dtype=torch.float64)
MIX = torch.rand(24, 1, generator=stream(2), dtype=torch.float64)


def plain_field(field, time, state):
    def activated(values, norm):
        if isinstance(norm, torch.nn.BatchNorm1d):
            values = F.batch_norm(values, None, None, norm.weight, norm.bias, training=True)
        return values.relu()

    hidden = torch.cat([activated(state, field.before), time.expand(len(state), 1)], 1)
    hidden = hidden @ torch.cat(list(field.first.weights)) + field.first.bias
    return activated(field.second(activated(hidden, field.between)), field.after)


def plain_score(critic, rows):
    for layer in critic.rounds:
        rows = F.leaky_relu(layer(rows), 0.2)
    times, states = F.pad(F.pad(critic.inner_times, (1, 0)), (0, 1), value=1), [rows]
    for piece in [times] if critic.settings.one_solve else times.unfold(0, 2, 1):
        problem = lambda t, h: plain_field(critic.field, t, h), states[-1], piece
        states += odeint(*problem, method=critic.settings.solver, rtol=1e-3, atol=1e-3)[1:]
    first, second, last = *critic.head, critic.output
    return last(F.leaky_relu(second(F.leaky_relu(first(torch.cat(states, 1)), 0.2)), 0.2))


def plain_loss(critic):
    mixed = REAL.lerp(FAKE, MIX).requires_grad_()
    (slopes,) = torch.autograd.grad(plain_score(critic, mixed).sum(), mixed, create_graph=True)
    batches = [REAL, FAKE] if critic.settings.field_batch_norm else [torch.cat([REAL, FAKE])]
    on_real, on_fake = torch.cat([plain_score(critic, rows) for rows in batches]).chunk(2)
    gap = on_fake.mean() - on_real.mean()
    return gap + 10 * (slopes.norm(dim=1) - 1).square().mean()


@pytest.mark.parametrize("like_paper", [True, False])
@pytest.mark.parametrize("solver", ["euler", "midpoint", "rk4", "dopri5"])
def test_losses_and_gradients_equal_the_plain_ones(solver, like_paper):
    options = {"one_solve": not like_paper, "field_batch_norm": like_paper, "solver": solver}
    settings = OctganSettings(critic_widths=(7, 6), penalty=10, target_slope=1, **options)
    critic = TrajectoryCritic(5, settings, stream()).double()
    for seed, weight in enumerate(critic.field.parameters()):
        weight.data += 0.1 * torch.randn(weight.shape, generator=stream(seed))

    loss, weights = plain_loss(critic), list(critic.parameters())
    expected = torch.autograd.grad(loss, weights)
    torch.testing.assert_close(critic.set_gradients(REAL, FAKE, MIX, stream())["critic"], loss)
    # BatchNorm takes away whatever is added to all rows alike.
    cancelled = critic.field.first.weights[1], critic.field.first.bias, critic.field.second.bias
    for weight, gradient in zip(weights, expected, strict=True):
        if like_paper and any(weight is one for one in cancelled):
            assert weight.grad.norm() < 1e-9
        else:
            assert (weight.grad - gradient).norm() <= 1e-8 * gradient.norm() + 1e-12
    assert critic.inner_times.grad.abs().min() > 1e-5

    fake = FAKE.clone().requires_grad_()
    (slope,) = torch.autograd.grad(plain_score(critic, fake).mean(), fake)
    ours = torch.autograd.grad(critic(fake, stream(), slope_only=True).mean(), fake)[0]
    torch.testing.assert_close(ours, slope)
