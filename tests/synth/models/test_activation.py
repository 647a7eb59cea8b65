import pytest
import torch
from torch.nn import functional as F

from synth.models.vectors import RowVectors, cross_entropy
from tests.synth.models.rows import example_rows, shares, stream

VECTORS = RowVectors(example_rows()[0]).double()
SIZES = [3, 3, 2]


def per_span(function, logits):
    return torch.cat([function(part, dim=1) for part in logits.split(SIZES, dim=1)], dim=1)


@pytest.mark.parametrize("temperature", [None, 0.2])
@pytest.mark.parametrize("asked", [None, torch.tensor([0, 2, 6, 7, 1] * 4)])
def test_rows_and_their_gradient_equal_the_plain_ones(temperature, asked):
    output, slope = torch.randn(2, 20, 9, generator=stream(1), dtype=torch.float64)
    made, chances = VECTORS.activate(output.requires_grad_(), temperature, stream(2))
    disobedience = 0.0 if asked is None else cross_entropy(chances, asked[:, None]) / 20

    logits, alphas = output.split([8, 1], dim=1)
    if temperature:
        uniform = torch.rand(8, 20, generator=stream(2), dtype=torch.float64).T
        soft = per_span(F.softmax, (logits - (-uniform.log()).log()) / temperature)
        rows = torch.cat([soft, alphas.tanh()], dim=1)
        torch.testing.assert_close(made, rows)
    else:
        has_spread = 1 - made.detach()[:, 3:4]
        rows = torch.cat([per_span(F.softmax, logits), alphas.tanh() * has_spread], dim=1)
    entropy = 0.0 if asked is None else F.nll_loss(per_span(F.log_softmax, logits), asked)
    expected = torch.autograd.grad(entropy - (slope * rows).sum(), output)
    gradient = torch.autograd.grad(disobedience - (slope * made).sum(), output)
    torch.testing.assert_close((gradient, disobedience), (expected, entropy))


@pytest.mark.parametrize("temperature", [None, 0.2])
def test_each_span_picks_a_code_by_its_softmax(temperature):
    chances = torch.tensor([0.7, 0.2, 0.1, 0.2, 0.3, 0.5, 0.9, 0.1, 1], dtype=torch.float64)
    rows, _ = VECTORS.activate(chances.log().repeat(20_000, 1), temperature, stream())
    for part, expected in zip(rows[:, :8].split(SIZES, 1), chances[:8].split(SIZES), strict=True):
        assert shares(part.argmax(1), len(expected)) == pytest.approx(expected.tolist(), abs=0.012)
        torch.testing.assert_close(part.sum(1), torch.ones(20_000, dtype=torch.float64))
