import pytest
import torch
from torch.nn import functional as F

from synth.errors import TrainingError
from synth.models.layers import Dense, dropout_mask
from synth.models.layout import Span
from synth.models.vectors import RowVectors, cross_entropy
from tests.synth.models.rows import example_rows, shares, stream

SIZES = [3, 1, 7, 2]


@pytest.mark.parametrize("scale", [1.0, 500.0])
def test_segmented_softmax_equals_one_softmax_a_span(scale):
    vectors = RowVectors([Span(torch.ones(size)) for size in SIZES])
    logits = scale * torch.randn(13, 50, generator=stream())
    plain = torch.cat([part.softmax(0) for part in logits.split(SIZES)])
    torch.testing.assert_close(vectors.softmax(logits), plain)


def test_cross_entropy_and_its_gradient_equal_torchs_own():
    vectors = RowVectors([Span(torch.ones(size)) for size in SIZES])
    logits = torch.randn(13, 50, generator=stream()).requires_grad_()
    codes = torch.stack([torch.randint(size, [50], generator=stream(1)) for size in SIZES], dim=1)
    ours = cross_entropy(vectors.softmax(logits), vectors.slots_of(codes))
    spans = zip(logits.split(SIZES), codes.T, strict=True)
    plain = sum(F.cross_entropy(part.T, column, reduction="sum") for part, column in spans)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, plain)))


def test_a_logit_far_below_the_rest_still_gets_its_gradient():
    logits = torch.tensor([[0.0], [-500.0]], requires_grad=True)
    chances = RowVectors([Span(torch.ones(2))]).softmax(logits)
    cross_entropy(chances, torch.tensor([[1]])).backward()
    assert logits.grad[:, 0].tolist() == pytest.approx([1, -1])


def test_draws_follow_the_softmax_and_skip_codes_that_no_row_held():
    vectors = RowVectors([Span(torch.ones(3)), Span(torch.tensor([4.0, 0.0, 4.0]))])
    output = torch.tensor([0.7, 0.2, 0.1, 0.1, 0.6, 0.3]).log().expand(40_000, -1)
    codes = vectors.sample(output, stream()).codes
    assert shares(codes[:, 0], 3) == pytest.approx([0.7, 0.2, 0.1], abs=0.01)
    assert shares(codes[:, 1], 3) == pytest.approx([0.25, 0, 0.75], abs=0.01)
    assert not (codes[:, 1] == 1).any()


def test_a_row_survives_the_trip_through_its_vector():
    spans, rows = example_rows()
    vectors = RowVectors(spans)
    one_hot, alphas = vectors.expand(rows).split([8, 1], dim=1)
    back = vectors.sample(torch.cat([100 * one_hot, alphas.atanh()], dim=1), stream())
    assert torch.equal(back.codes, rows.codes)
    torch.testing.assert_close(back.alphas, rows.alphas)


def test_output_that_is_not_finite_gives_an_error_and_no_rows():
    with pytest.raises(TrainingError, match="diverged"):
        RowVectors([Span(torch.ones(2))]).sample(torch.tensor([[0.0, torch.nan]]), stream())


def test_a_looked_up_input_equals_its_one_hot_product():
    layer, rng = Dense([4, 5], 3, stream()), stream(1)
    dense, index = torch.randn(9, 4, generator=rng), torch.randint(5, (9,), generator=rng)
    joined = torch.cat([dense, torch.eye(5)[index]], dim=1)
    expected = joined @ torch.cat(list(layer.weights)) + layer.bias
    torch.testing.assert_close(layer(dense, index), expected)


@pytest.mark.parametrize("rate", [0.25, 0.5])
def test_dropout_drops_its_share_of_every_unit_and_keeps_the_mean(rate):
    mask = dropout_mask(torch.empty(20_001, 8), rate, stream())
    assert mask.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (mask == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.015)
