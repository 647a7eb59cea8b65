import pytest
import torch

from synth import Synthesizer
from synth.errors import InputError, TrainingError
from synth.models.adversarial.trajectory import TrajectoryCritic
from synth.models.octgan import InputFlow, Octgan
from synth.models.training import Run
from synth.spec.gans import OctganSettings
from tests.synth.models.rows import SMALL, example_rows, stream

SPANS, ROWS = example_rows(200)
REAL, FAKE = torch.randn(2, 12, 5, generator=stream(1), dtype=torch.float64)
MIX = torch.rand(12, 1, generator=stream(2), dtype=torch.float64)


def new_critic(**options):
    return TrajectoryCritic(5, OctganSettings(critic_widths=(6, 4), **options), stream()).double()


def fitted(seed=0, **options):
    model, reports = Octgan(SPANS, OctganSettings(**SMALL, **options), seed), []
    model.fit(ROWS, Run(seed, epochs=1, on_progress=reports.append))
    return model, {k: v for k, v in reports[-1].losses.items() if k.startswith("time")}


@pytest.mark.parametrize("like_paper", [True, False])
@pytest.mark.parametrize("solver", ["euler", "midpoint", "rk4"])
def test_time_gradients_of_the_whole_loss_equal_finite_differences(solver, like_paper):
    options = {"one_solve": not like_paper, "field_batch_norm": like_paper}
    critic = new_critic(solver=solver, penalty=10, target_slope=1, **options)

    def loss_at(times):
        critic.inner_times.data = times
        return critic.set_gradients(REAL, FAKE, MIX, stream())["critic"]

    times, steps = critic.inner_times.detach(), 1e-7 * torch.eye(2, dtype=torch.float64)
    differences = torch.stack([(loss_at(times + h) - loss_at(times - h)) / 2e-7 for h in steps])
    loss_at(times)
    assert differences.abs().min() > 1e-4
    torch.testing.assert_close(critic.inner_times.grad, differences, rtol=1e-3, atol=0)


@pytest.mark.parametrize(
    "options", [{"solver": "rk4", "solver_steps": 20}, {"solver": "dopri5", "tolerance": 1e-7}]
)
def test_time_gradients_equal_the_adjoint_formula(options):
    critic = new_critic(**options)
    path = critic.trajectory(REAL[:, :4])
    adjoints, gradient = torch.autograd.grad(
        critic.output(critic.head(path, stream())).sum(), (path, critic.inner_times)
    )
    states, adjoints = path.chunk(4, dim=1), adjoints.chunk(4, dim=1)
    times = enumerate(critic.inner_times, start=1)
    formula = torch.stack([(adjoints[i] * critic.field(t, states[i])).sum() for i, t in times])
    torch.testing.assert_close(gradient, formula, rtol=0.02, atol=0)


@pytest.mark.parametrize(
    "times", [[0.7, 0.2], [-3.0, -4.0], [1.0, 2.0], [0.5, 0.5], [torch.nan] * 2]
)
def test_time_points_are_brought_back_in_order_inside_the_interval(times):
    critic = new_critic()
    critic.inner_times.data = torch.tensor(times)
    critic.constrain()
    first, second = critic.inner_times.tolist()
    assert 0 < first < second < 1


@torch.no_grad()
def test_the_generators_ode_run_backwards_recovers_its_input():
    settings = OctganSettings(**OctganSettings.presets["paper"], tolerance=1e-6)
    flow = InputFlow(160, settings, stream())
    start = torch.randn(4, 160, generator=stream(1))
    end = flow(start)
    assert (end - start).abs().mean() > 0.1
    torch.testing.assert_close(flow(end, 1.0, 0.0), start, atol=2e-3, rtol=0)


def test_time_points_are_trained_and_reported(seed):
    _, times = fitted(seed)
    assert list(times) == ["time_1", "time_2"]
    for time, start in zip(times.values(), [1 / 3, 2 / 3], strict=True):
        assert 1e-5 < abs(time - start) < 0.01


def test_each_ablation_removes_its_part():
    model, times = fitted(ablation="fixed")
    assert list(times.values()) == pytest.approx([1 / 3, 2 / 3], abs=1e-7)
    assert model.generator.flow is not None

    model, times = fitted(ablation="only_G")
    assert not times
    assert model.generator.flow.last.weights[0].any()
    assert new_critic(ablation="only_G").trajectory(REAL) is REAL

    model, times = fitted(ablation="only_D")
    assert len(times) == 2
    assert model.generator.flow is None


def test_the_adjoint_gives_the_same_first_derivatives():
    def derivatives(adjoint):
        options = {"solver": "rk4", "solver_steps": 10, "adjoint": adjoint, "warm_start": False}
        flow = InputFlow(5, OctganSettings(**options), stream()).double()
        weights = torch.autograd.grad(flow(REAL).square().sum(), list(flow.parameters()))
        # Over fine steps the critic's two slopes differ by rounding alone.
        critic, fake = new_critic(**options | {"solver_steps": 2}), FAKE.clone().requires_grad_()
        (slope,) = torch.autograd.grad(critic(fake, stream(), slope_only=True).mean(), fake)
        return torch.cat([weight.flatten() for weight in weights]), slope

    for direct, adjoint in zip(derivatives(False), derivatives(True), strict=True):
        assert 1e-9 < (direct - adjoint).norm() / direct.norm() < 0.05


def test_the_adjoint_is_refused_with_one_fixed_step():
    with pytest.raises(InputError, match="raise solver_steps"):
        Synthesizer("octgan", options={"adjoint": True})


@pytest.mark.parametrize("solver", ["euler", "dopri5"])
def test_a_field_that_blows_up_gives_an_error_and_no_rows(solver):
    model = Octgan(SPANS, OctganSettings(**SMALL, solver=solver), 0)
    model.generator.flow.last.weights[0].data.fill_(torch.inf)
    with pytest.raises(TrainingError, match="diverged"):
        model.sample(10, stream(), {})
    with pytest.raises(TrainingError, match="diverged"):
        model.fit(ROWS, Run(epochs=1))
