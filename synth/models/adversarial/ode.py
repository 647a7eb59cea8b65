"""The one way in which an ODE is solved here.

An adaptive solve that diverges raises at once. A fixed-step one never reads its state, so its
divergence is caught where the losses are reported and where rows are drawn.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor
from torchdiffeq import odeint, odeint_adjoint

from synth.errors import TrainingError
from synth.spec.gans import OctganSettings

Field = Callable[[Tensor, Tensor], Tensor]
"""dh/dt = field(t, h)."""
Step = Callable[[Field, Tensor, Tensor, Tensor], Tensor]
"""The mean slope over one step, from the field and the step's time, length and first state."""

FIELD_STD = 0.1
"""Both fields start at normal weights of this deviation."""

DIVERGED = "The ODE solver diverged. Fit again with a lower learning_rate or critic_learning_rate."


def solve(
    field: Field,
    start: Tensor,
    times: Tensor,
    settings: OctganSettings,
    adjoint_of: Iterable[Tensor] | None = None,
) -> Sequence[Tensor]:
    """h at each of `times`, which rise or fall, from h(times[0]) = `start`.

    The result is differentiable in `times` under every solver. A fixed-step grid is built from
    `times` itself; torchdiffeq's own `step_size` grid would pass them only a secant's slope.

    Where first derivatives are enough, `adjoint_of` names the field's parameters that need them,
    and the `adjoint` setting then applies.
    """
    adaptive = settings.solver == "dopri5"
    every = 1 if adaptive else settings.solver_steps
    problem = (_Watched(field, settings) if adaptive else field, start, _subdivided(times, every))
    options = {"method": settings.solver, "rtol": settings.tolerance, "atol": settings.tolerance}
    if settings.adjoint and adjoint_of is not None:
        states = odeint_adjoint(*problem, **options, adjoint_params=tuple(adjoint_of)).unbind()
    elif adaptive:
        states = odeint(*problem, **options).unbind()
    else:
        states = _march(*problem, STEPS[settings.solver])
    return states[::every]


def _march(field: Field, start: Tensor, grid: Tensor, step: Step) -> Sequence[Tensor]:
    """torchdiffeq's fixed-step solvers, less their comparisons of times, which wait for a GPU."""
    states = [start]
    for time, length in zip(grid[:-1], grid.diff(), strict=True):
        states.append(states[-1] + length * step(field, time, length, states[-1]))
    return states


def _euler(field: Field, time: Tensor, length: Tensor, state: Tensor) -> Tensor:
    return field(time, state)


def _midpoint(field: Field, time: Tensor, length: Tensor, state: Tensor) -> Tensor:
    half = length / 2
    return field(time + half, state + half * field(time, state))


def _rk4(field: Field, time: Tensor, length: Tensor, state: Tensor) -> Tensor:
    """Kutta's 3/8 rule."""
    third = length / 3
    first = field(time, state)
    second = field(time + third, state + third * first)
    later = field(time + 2 * third, state + length * second - third * first)
    last = field(time + length, state + length * (first - second + later))
    return (first + 3 * (second + later) + last) / 8


STEPS: dict[str, Step] = {"euler": _euler, "midpoint": _midpoint, "rk4": _rk4}


def _subdivided(times: Tensor, parts: int) -> Tensor:
    if parts == 1:
        return times
    shares = torch.arange(parts, device=times.device, dtype=times.dtype) / parts
    return torch.cat([times[:-1, None].lerp(times[1:, None], shares).flatten(), times[-1:]])


class _Watched:
    """A field that torchdiffeq calls back before each adaptive step, also in the adjoint."""

    def __init__(self, field: Field, settings: OctganSettings) -> None:
        self._field, self._limit = field, settings.max_solver_steps
        self._steps = 0

    def __call__(self, time: Tensor, state: Tensor) -> Tensor:
        return self._field(time, state)

    def callback_step(self, time: Tensor, state: object, step: Tensor) -> None:
        # After a state that is not finite, the solver proposes a step of zero.
        if time + step == time:
            raise TrainingError(DIVERGED)
        self._steps += 1
        if self._steps > self._limit:
            raise TrainingError(
                f"The ODE solver ran past its limit of {self._limit} steps. Raise the "
                "max_solver_steps or the tolerance option, or use a fixed-step solver."
            )

    callback_step_adjoint = callback_step
