"""The default model against a joint distribution that is small enough to write down."""

import itertools

import pytest
import torch

from synth.models.autoregressive import build
from synth.models.checkpoint import Checkpoint
from synth.models.layout import Encoded, Span, Switch
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

SIZES = (6, 2, 3)
EVERY_ROW = torch.tensor(list(itertools.product(*map(range, SIZES))))
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def stream(seed=0, device="cpu"):
    return torch.Generator(device).manual_seed(seed)


TRUTH = (1.5 * torch.randn(len(EVERY_ROW), generator=stream())).softmax(0)


def drawn_from_truth(rows):
    return EVERY_ROW[torch.multinomial(TRUTH, rows, replacement=True, generator=stream(1))]


def spans_of(codes):
    return [Span(column.bincount().clamp(min=1).float()) for column in codes.T]


def fitted(codes, spans=None, run=None, **options):
    run = run or Run()
    model = build(spans or spans_of(codes), AutoregressiveSettings(**options), 0).to(run.device)
    model.fit(Encoded(codes, torch.empty(len(codes), 0)).to(run.device), run)
    return model


def joint_shares(codes):
    cells = codes.cpu() @ torch.tensor([6, 3, 1])
    return cells.bincount(minlength=len(EVERY_ROW)) / len(codes)


def distance(first, second):
    return float((first - second).abs().sum() / 2)


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="module", params=[1, 2], ids=["one network", "two and a target"])
def model(request, device):
    codes, members = drawn_from_truth(12_000), request.param
    spans = spans_of(codes)
    spans[2] = Span(spans[2].counts, is_target=members > 1)
    return fitted(codes, spans, Run(device=device), steps=250, members=members)


def chances(model):
    return model.log_prob(EVERY_ROW.to(model.spans.device)).exp().cpu()


def test_the_likelihood_sums_to_one_and_is_near_the_truth(model):
    assert chances(model).sum() == pytest.approx(1, abs=1e-4)
    assert distance(chances(model), TRUTH) < 0.035


def test_samples_follow_the_likelihood(model):
    rows = model.sample(60_000, stream(2, model.spans.device), {})
    assert distance(joint_shares(rows.codes), chances(model)) < 0.012


@pytest.mark.parametrize(
    "wanted",
    [{0: [0, 0, 1, 0, 0, 0]}, {1: [1, 0]}, {0: [1, 0.5, 0, 0, 0, 0.2], 2: [0, 1, 1]}],
    ids=["drawn last", "drawn first", "parts of bins in two columns"],
)
def test_conditional_samples_follow_the_exact_conditional(model, wanted):
    device = model.spans.device
    wanted = {at: torch.tensor(allowed, dtype=torch.float32) for at, allowed in wanted.items()}
    expected = chances(model)
    for at, allowed in wanted.items():
        expected = expected * allowed[EVERY_ROW[:, at]]
    on_device = {at: allowed.to(device) for at, allowed in wanted.items()}
    rows = model.sample(80_000, stream(3, device), on_device)
    assert distance(joint_shares(rows.codes), expected / expected.sum()) < 0.015


def test_its_tensors_alone_restore_it_on_a_cpu(model):
    restored = build(spans_of(drawn_from_truth(12_000)), AutoregressiveSettings(), 9)
    restored.load_state_dict({name: each.cpu() for name, each in model.state_dict().items()})
    assert torch.allclose(chances(restored), chances(model), atol=1e-5)


def test_conditions_that_exclude_each_other_give_no_row():
    flag = torch.arange(4000) % 2
    model = fitted(torch.stack([flag, flag], 1), steps=300)
    yes, no = torch.tensor([0.0, 1]), torch.tensor([1.0, 0])
    assert len(model.sample(500, stream(), {0: yes, 1: yes})) == 500
    assert len(model.sample(500, stream(), {0: yes, 1: no})) == 0


def test_a_switched_span_is_unused_exactly_when_its_parent_says_so():
    parent = torch.randint(4, (600,), generator=stream())
    child = torch.where(parent == 3, 2, torch.randint(2, (600,), generator=stream(1)))
    codes = torch.stack([child, parent], 1)
    spans = spans_of(codes)
    spans[0] = Span(spans[0].counts, switch=Switch(parent=1, codes=[3], unused=2))
    model = fitted(codes, spans, steps=5)
    rows = model.sample(5000, stream(), {}).codes
    assert torch.equal(rows[:, 0] == 2, rows[:, 1] == 3)
    possible = torch.tensor([[c, p] for c in range(2) for p in range(3)] + [[2, 3]])
    assert model.log_prob(possible).exp().sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("max_gap", "is_bounded"), [(0.04, True), (10, False)])
def test_the_gap_limit_stops_training_that_memorises(max_gap, is_bounded):
    """Copies of a hidden code give plenty to learn, and the noise on them plenty to memorise."""
    hidden = torch.randint(40, (3000, 1), generator=stream())
    noise = torch.randint(40, (3000, 8), generator=stream(1))
    codes = torch.where(torch.rand(3000, 8, generator=stream(2)) < 0.5, hidden, noise)
    seen, unseen = codes[:1500], codes[1500:]
    model = fitted(seen, max_gap=max_gap, steps=300)
    gap = 1 - model.log_prob(seen).mean() / model.log_prob(unseen).mean()
    assert (gap < 0.045) == is_bounded


def test_a_rare_class_is_learned_in_under_one_pass():
    is_rare = (torch.arange(100_000) % 400 == 0).long()
    noise = torch.randint(4, (100_000, 3), generator=stream())
    model = fitted(torch.cat([is_rare[:, None], noise + 4 * is_rare[:, None]], 1), steps=150)
    rare = model.sample(2000, stream(), {0: torch.tensor([0.0, 1])}).codes
    assert (rare[:, 1:] >= 4).float().mean() > 0.95
    assert model.sample(40_000, stream(), {}).codes[:, 0].sum() == pytest.approx(100, abs=10)


@pytest.mark.parametrize("members", [1, 2])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, members):
    class Killed(Exception):
        pass

    def kill(progress):
        if progress.step > 20:
            raise Killed

    def run(on_progress):
        return Run(on_progress=on_progress, checkpoint=Checkpoint(str(tmp_path / "state"), 0))

    codes, reports = drawn_from_truth(3000), []
    with pytest.raises(Killed):
        fitted(codes, run=run(kill), steps=48, members=members)
    resumed = fitted(codes, run=run(reports.append), steps=48, members=members)
    assert reports[0].step > 20
    assert torch.allclose(
        chances(resumed), chances(fitted(codes, steps=48, members=members)), atol=1e-6
    )
