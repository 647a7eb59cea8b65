"""What the GANs and TVAE must each do with encoded rows."""

import importlib
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from synth.errors import InputError
from synth.models.checkpoint import Checkpoint
from synth.models.layout import Span
from synth.models.neural import Trainer
from synth.models.training import Run
from synth.spec.gans import CtganSettings
from synth.spec.models import MODELS
from tests.synth.models.rows import SMALL, example_rows, shares, stream

SPANS, ROWS = example_rows()
AIMED = [*SPANS[:2], replace(SPANS[2], is_target=True)]
CONDITIONAL = ["ctgan", "octgan"]
OPTIONS = {
    **dict.fromkeys(CONDITIONAL, SMALL),
    "tvae": {"batch_size": 40},
    "tablegan": {"batch_size": 40, "channels": 16},
    "veegan": {"batch_size": 40},
}
NAMES = list(OPTIONS)


def new_model(name, preset="default", spans=SPANS, seed=0, **options):
    settings = MODELS[name](**{**MODELS[name].presets[preset], **OPTIONS[name], **options})
    return importlib.import_module(f"synth.models.{name}").build(spans, settings, seed)


def quick_model(name, seed=0):
    """With settings at which 30 epochs are enough. VEEGAN collapses above its published rate."""
    options = {"batch_size": 100, "learning_rate": 1e-3 if name == "veegan" else 5e-3}
    if name in CONDITIONAL:
        options |= {"batch_size": 200, "critic_learning_rate": 1e-2, "average": 0.3}
    if name == "tvae":
        options |= {"average": 0.1}
    return new_model(name, seed=seed, **options)


@pytest.fixture(scope="module", params=NAMES)
def trained(request, seed):
    model = quick_model(request.param, seed)
    model.fit(ROWS, Run(seed, epochs=30))
    return model


def test_shares_dependence_and_alphas_are_learnt(trained):
    rows = trained.sample(20_000, stream(), {})
    category, mode, flag = rows.codes.T
    assert shares(category, 3) == pytest.approx([0.9, 0.09, 0.01], abs=0.03)
    assert shares(flag, 2) == pytest.approx([0.6, 0.4], abs=0.05)
    # Independent columns would agree in 52% of rows.
    assert ((mode == 0) == (flag == 0)).float().mean() > 0.9
    assert not rows.alphas[mode == 0].any()
    assert rows.alphas[mode > 0].mean() == pytest.approx(0.3, abs=0.1)


def test_a_condition_weighs_each_code_by_its_chance(trained):
    wanted = {0: torch.tensor([0.1, 1.0, 0.0]), 1: torch.tensor([0.0, 1.0, 1.0])}
    category, mode, flag = trained.sample(40_000, stream(), wanted).codes.T
    assert shares(category, 3) == pytest.approx([0.5, 0.5, 0], abs=0.12)
    assert (category < 2).all()
    assert (mode > 0).all()
    assert flag.float().mean() > 0.85


def test_a_condition_that_no_code_meets_gives_no_rows(trained):
    assert len(trained.sample(100, stream(), {2: torch.zeros(2)})) == 0


def test_the_state_dict_is_all_that_sampling_needs(trained):
    fresh = type(trained)(SPANS, trained.settings, seed=1)
    fresh.load_state_dict(trained.state_dict())
    ours, theirs = (model.sample(50, stream(), {}) for model in (trained, fresh))
    assert torch.equal(ours.codes, theirs.codes)
    assert torch.equal(ours.alphas, theirs.alphas)
    assert len(fresh.sample(1, stream(), {})) == 1


def test_the_condition_vector_makes_a_rare_category_cheap(seed):
    model = new_model("ctgan", seed=seed)
    model.fit(ROWS, Run(seed, epochs=1))
    rows = model.sample(1000, stream(), {0: torch.tensor([0.0, 0.0, 1.0])})
    assert len(rows) > 900
    assert (rows.codes[:, 0] == 2).all()


def test_the_papers_losses_teach_the_generator_to_obey_the_condition(seed):
    model = new_model("ctgan", "paper", seed=seed, learning_rate=5e-3)
    rare = {0: torch.tensor([0.0, 0.0, 1.0])}
    assert len(model.sample(1000, stream(), rare)) < 600
    model.fit(ROWS, Run(seed, epochs=5))
    assert len(model.sample(1000, stream(), rare)) > 900


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(name, preset, tmp_path):
    def fitted(epochs, checkpoint):
        model = new_model(
            name, preset, AIMED, **({"steady_steps": 1} if name in CONDITIONAL else {})
        )
        model.fit(ROWS[:40], Run(epochs=epochs, checkpoint=checkpoint))
        return model.state_dict()

    checkpoint = Checkpoint(str(tmp_path / "state"), every_seconds=0)
    halfway = fitted(2, checkpoint)
    before = torch.get_rng_state()
    resumed, unbroken = fitted(3, checkpoint), fitted(3, None)
    assert torch.equal(before, torch.get_rng_state())
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    assert not all(torch.equal(halfway[key], resumed[key]) for key in resumed)


def test_a_batch_is_raised_to_whole_packs(caplog):
    model, sizes = new_model("ctgan", batch_size=64, pack=10), []
    model.generator.register_forward_hook(lambda module, inputs, rows: sizes.append(len(rows)))
    assert Trainer(model, ROWS, Run()).step()["critic"].isfinite()
    assert sizes == [70]
    assert "batch_size 64 is raised to 70" in caplog.text


@pytest.mark.parametrize(
    ("name", "preset"),
    [(name, "default") for name in NAMES] + [(name, "paper") for name in NAMES if name != "octgan"],
)
def test_every_step_runs_the_same_operations_and_none_reads_from_the_device(name, preset):
    """What a CUDA graph needs of a step, checked on any device."""

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            shapes = [arg.shape for arg in args if torch.is_tensor(arg)]
            numbers = [arg for arg in args if isinstance(arg, int | float)]
            steps[-1].append((operator.overloadpacket.__name__, shapes, numbers))
            return operator(*args, **(kwargs or {}))

    step = Trainer(new_model(name, preset, AIMED), ROWS, Run()).step
    step()
    steps = []
    for _ in range(2):
        steps.append([])
        with Recorder():
            step()
    assert steps[0] == steps[1]
    seen = {operator for operator, *_ in steps[0]}
    assert "mm" in seen
    assert not seen & {"_local_scalar_dense", "nonzero", "multinomial", "bincount", "equal"}


def test_step_sizes_hold_steady_and_then_fall():
    trainer, rates = Trainer(new_model("ctgan", steady_steps=2, learning_rate=0.6), ROWS, Run()), []
    for _ in range(5):
        trainer.step()
        rates.append(trainer.state["generator_adam"].param_groups[0]["lr"].item())
    assert rates == pytest.approx([0.6, 0.6, 0.6, 0.4, 0.3])


def test_sampling_uses_the_average_of_the_generators_weights():
    model = new_model("ctgan", average=1.0, match_marginals=False)
    trainer, history = Trainer(model, ROWS, Run()), []
    for _ in range(5):
        trainer.step()
        history.append(model.generator.output.bias.detach().clone())
    trainer.finish()
    torch.testing.assert_close(model.generator.output.bias.data, torch.stack(history).mean(0))


@pytest.mark.parametrize("name", ["ctgan", "octgan"])
def test_interpolation_moves_in_small_steps_between_the_same_two_ends(name, seed):
    spans = [replace(span, exact=None) for span in SPANS]
    model = new_model(name, spans=spans, seed=seed)
    model.fit(ROWS[:200], Run(seed, epochs=1))
    ends, path = model.interpolate(2, stream(3)), model.interpolate(201, stream(3))
    assert torch.equal(path.codes[[0, -1]], ends.codes)
    torch.testing.assert_close(path.alphas[[0, -1]], ends.alphas)
    same_mode = path.codes[:, 1].diff() == 0
    assert same_mode.sum() > 190
    assert 0 < path.alphas[:, 0].diff()[same_mode].abs().max() < 0.05


@pytest.mark.parametrize(
    ("preset", "rows", "epochs", "steps"),
    [
        ("paper", 39_073, None, 23_400),
        ("paper", 5, None, 300),
        ("default", 5, None, 2000),
        ("default", 10**6, None, 20_000),
        ("default", 1000, 2, 6),
    ],
)
def test_the_length_of_training(preset, rows, epochs, steps):
    assert CtganSettings(**CtganSettings.presets[preset]).steps(rows, epochs) == steps


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("name", NAMES)
def test_a_model_trained_on_a_gpu_samples_on_a_cpu(name):
    model = new_model(name).to("cuda")
    model.fit(ROWS.to("cuda"), Run(device="cuda", epochs=2))
    assert len(model.sample(7, torch.Generator("cuda"), {})) == 7
    assert len(model.cpu().sample(7, stream(), {})) == 7


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("name", NAMES)
def test_a_replayed_cuda_graph_learns(name):
    model = quick_model(name).to("cuda")
    model.fit(ROWS.to("cuda"), Run(device="cuda", epochs=30))
    _, mode, flag = model.cpu().sample(20_000, stream(), {}).codes.T
    assert ((mode == 0) == (flag == 0)).float().mean() > 0.9


@pytest.mark.parametrize(
    ("name", "columns", "limit"), [("ctgan", 81, "20,000"), ("octgan", 17, "4,000")]
)
def test_a_table_that_is_too_wide_is_refused_before_training(name, columns, limit):
    with pytest.raises(InputError, match=f"{250 * columns:,} categories.* takes {limit}"):
        new_model(name, spans=[Span(torch.ones(250))] * columns)


def test_a_gpu_takes_larger_batches_and_as_many_steps():
    settings = CtganSettings()
    assert (settings.batch_on("cpu"), settings.batch_on("cuda:1")) == (256, 2048)
    assert settings.batch_on("cuda", epochs=20) == 256
    assert CtganSettings(batch_size=64).batch_on("cuda") == 64
