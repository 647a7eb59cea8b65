"""TableGAN and VEEGAN against plain versions of their parts, and on a table with known answers."""

from dataclasses import replace

import pyarrow as pa
import pytest
import torch
from torch.nn import functional as F

from synth import Synthesizer
from synth.benchmark.datasets import BenchmarkSet
from synth.benchmark.trials import plan_trials
from synth.errors import InputError
from synth.models.layout import Encoded, Span
from synth.models.neural import Trainer
from synth.models.tablegan.model import Tablegan, label_loss, moment_gaps
from synth.models.tablegan.networks import Halving, map_shapes
from synth.models.tablegan.squares import Squares
from synth.models.training import Run
from synth.models.veegan import Veegan
from synth.spec.benchmark import BenchmarkSpec
from synth.spec.plain_gans import TableganSettings, VeeganSettings
from tests.synth.models.rows import example_rows, shares, stream

SPANS, ROWS = example_rows()


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("side", "fine"), [(4, 1), (8, 1), (16, 1), (4, 3), (6, 3)])
def test_a_flat_map_gives_the_plain_convolutions_values_and_gradients(side, fine, transposed):
    layer = Halving(side, fine, 5, transposed, stream())
    shape = (7, 5, side // 2, side // 2) if transposed else (7, fine, side, side)
    images = torch.randn(shape, generator=stream(1), requires_grad=True)
    convolve = F.conv_transpose2d if transposed else F.conv2d
    plain = convolve(images, layer.kernel.permute(0, 3, 1, 2).contiguous(), stride=2, padding=1)
    plain, ours = plain.movedim(1, -1).flatten(1), layer(images.movedim(1, -1).flatten(1))
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(one.square().sum(), [images, layer.kernel]) for one in (ours, plain))
    )


def test_the_blocks_go_as_far_as_the_side_allows():
    assert map_shapes(4, 64) == [(4, 1), (2, 64)]
    assert map_shapes(8, 64) == [(8, 1), (4, 64), (2, 128)]
    assert map_shapes(24, 64) == [(24, 1), (12, 64), (6, 128), (3, 256)]
    assert map_shapes(32, 64)[1:] == [(16, 64), (8, 128), (4, 256)]


@pytest.mark.parametrize(("columns", "side"), [(16, 4), (17, 8), (257, 24), (1024, 32)])
def test_a_row_takes_the_smallest_square_that_holds_it(columns, side):
    assert Squares([Span(torch.ones(3))] * columns).side == side


def test_a_row_that_no_square_holds_is_refused():
    with pytest.raises(InputError, match=r"need 1,025 cells.* has 1,024"):
        Tablegan([Span(torch.ones(2))] * 1025, TableganSettings(), 0)


def test_codes_are_spread_over_the_range_and_come_back_as_the_nearest():
    squares = Squares(SPANS)
    row = Encoded(torch.tensor([[1, 2, 0]]), torch.tensor([[0.25]]))
    assert squares.cells(row).tolist() == [[0, 1, 0.25, -1] + [0] * 12]
    nudge = 0.45 * (2 * torch.rand(len(ROWS), 16, generator=stream()) - 1)
    nudge[:, 2] = 0
    back = squares.rows((squares.cells(ROWS) + nudge).clamp(-0.999, 0.999).atanh())
    assert torch.equal(back.codes, ROWS.codes)
    torch.testing.assert_close(back.alphas, ROWS.alphas)


def test_the_information_loss_and_the_label_loss():
    real = torch.tensor([[-1.0, 1.0], [0.0, 1.0], [1.0, 1.0]])
    assert moment_gaps(real, 3 * real) == pytest.approx(2 + 2)
    # The label's own cell is hidden, so the logit is 1 in each row, and one label of three is 1.
    loss = label_loss(lambda cells: cells.sum(1, keepdim=True), real, 0)
    assert loss == pytest.approx(F.softplus(torch.tensor([1.0, 1.0, -1.0])).mean())


@pytest.mark.parametrize(("target", "has_classifier"), [("flag", 1), ("word", 0), (None, 0)])
def test_only_a_binary_target_gets_a_classifier(target, has_classifier):
    table = pa.table({"word": list("abc") * 40, "flag": [True, False] * 60})
    reports = []
    Synthesizer("tablegan", epochs=1, target=target).fit(table, on_progress=reports.append)
    assert ("classifier" in reports[-1].losses) == has_classifier


def test_the_benchmark_hands_over_the_papers_target():
    datasets = [BenchmarkSet(name="adult", kind="paper"), BenchmarkSet(name="grid", kind="mixture")]
    trials = plan_trials(BenchmarkSpec(models=("tablegan",)), datasets)
    assert [trial.fit.target for trial in trials if trial.fit] == ["income", None]


def test_the_classifier_learns_the_target_and_the_generator_keeps_it(seed):
    spans = [*SPANS[:2], replace(SPANS[2], is_target=True)]
    settings = TableganSettings(batch_size=64, channels=16, learning_rate=3e-3)
    step = Trainer(Tablegan(spans, settings, seed), ROWS, Run(seed)).step
    steps = [step() for _ in range(120)]
    for name in ("classifier", "label"):
        losses = torch.stack([one[name] for one in steps])
        assert losses[0] > 0.6
        # One row that is confidently wrong can double the loss of a single batch.
        assert losses[-50:].mean() < 0.2


def test_veegans_soft_rows_have_the_plain_softmaxs_values_and_gradients():
    model, noise = Veegan(SPANS, VeeganSettings(), 0), torch.randn(9, 32, generator=stream())
    *logits, alphas = model.output(model.hidden(noise)).split([3, 3, 2, 1], 1)
    plain = torch.cat([*(part.softmax(1) for part in logits), alphas.tanh()], 1)
    ours, pull = model.soft_rows(noise), torch.randn(9, 9, generator=stream(1))
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(one, list(model.parameters()), pull) for one in (ours, plain))
    )


@pytest.mark.parametrize(
    ("build", "kind"), [(Tablegan, TableganSettings), (Veegan, VeeganSettings)]
)
def test_matching_gives_the_true_marginals_even_to_an_untrained_generator(build, kind, seed):
    def marginals(rows):
        scores = rows.alphas[rows.codes[:, 1] > 0].atanh()
        return [*shares(rows.codes[:, 0], 3), scores.mean().item(), scores.std().item()]

    def made(match):
        model = build(SPANS, kind(warm_start=False, match_marginals=match), seed)
        model.fit(ROWS, Run(seed, epochs=1))
        return marginals(model.sample(20_000, stream(), {}))

    assert made(True) == pytest.approx(marginals(ROWS), abs=0.015)
    assert made(False) != pytest.approx(marginals(ROWS), abs=0.1)
