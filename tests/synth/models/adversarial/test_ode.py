import math

import pytest
import torch
from torchdiffeq import odeint

from synth.errors import TrainingError
from synth.models.adversarial.ode import solve
from synth.spec.gans import OctganSettings

ACCURATE = [
    OctganSettings(solver="dopri5", tolerance=1e-9),
    OctganSettings(solver="rk4", solver_steps=20),
    OctganSettings(solver="dopri5", tolerance=1e-9, adjoint=True),
    OctganSettings(solver="rk4", solver_steps=20, adjoint=True),
]


def doubles(*values):
    return torch.tensor(values, dtype=torch.float64)


def rotation(time, state):
    """At angular speed 2t, so that the angle is t^2."""
    return 2 * time * torch.stack([-state[1], state[0]])


@pytest.mark.parametrize("settings", ACCURATE)
def test_states_and_their_gradients_match_the_closed_form(settings):
    start, times = doubles(1, 0).requires_grad_(), doubles(0, 0.3, 0.55, 1).requires_grad_()
    states = torch.stack(solve(rotation, start, times, settings, adjoint_of=()))
    angles = times**2 - times[0] ** 2
    cos, sin = angles.cos(), angles.sin()
    exact = torch.stack([start[0] * cos - start[1] * sin, start[0] * sin + start[1] * cos], dim=1)
    torch.testing.assert_close(states, exact, atol=1e-6, rtol=0)
    gradients = [torch.autograd.grad(path.sum(), (start, times)) for path in (states, exact)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("solver", "order"), [("euler", 1), ("midpoint", 2), ("rk4", 4)])
def test_each_fixed_step_solver_has_its_order(solver, order):
    def error(steps):
        settings = OctganSettings(solver=solver, solver_steps=steps)
        return abs(solve(lambda t, h: -h, doubles(1), doubles(0, 1), settings)[-1] - math.exp(-1))

    assert math.log2(error(16) / error(32)) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("solver", ["euler", "midpoint", "rk4", "dopri5"])
@pytest.mark.parametrize("times", [doubles(0, 0.3, 0.55, 1), doubles(2, 0.5, 0.4)])
def test_each_solver_equals_torchdiffeqs(solver, times):
    start = doubles(1, 0)
    ours = torch.stack(solve(rotation, start, times, OctganSettings(solver=solver)))
    torch.testing.assert_close(
        ours, odeint(rotation, start, times, method=solver, rtol=1e-3, atol=1e-3)
    )


@pytest.mark.parametrize("start", [50.0, math.nan])
def test_an_adaptive_solution_that_blows_up_is_an_error(start):
    settings = OctganSettings(solver="dopri5")
    with pytest.raises(TrainingError, match="solver diverged"):
        solve(lambda t, h: h.exp(), doubles(start), doubles(0, 1), settings)


def test_a_stiff_problem_stops_at_the_step_limit():
    settings = OctganSettings(solver="dopri5", max_solver_steps=20)
    with pytest.raises(TrainingError, match="limit of 20 steps"):
        solve(lambda t, h: -1e5 * h, doubles(1), doubles(0, 1), settings)
