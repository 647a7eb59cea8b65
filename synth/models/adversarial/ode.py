"""The one way in which an ODE is solved here.

An adaptive solve that diverges raises at once. A fixed-step one never reads its state, so its
divergence is caught where the losses are reported and where rows are drawn.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import torch
from torch import Tensor
from torchdiffeq import odeint_adjoint

from synth.errors import TrainingError
from synth.models.adversarial.dopri5 import dopri5
from synth.models.adversarial.relu_field import ReluField
from synth.models.adversarial.runge_kutta import TABLEAUS, Field, step
from synth.spec.gans import OctganSettings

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
    grid, watched, tolerance = (
        _subdivided(times, every),
        _Watched(field, settings),
        settings.tolerance,
    )
    states: Sequence[Tensor]
    if settings.adjoint and adjoint_of is not None:
        options = {"method": settings.solver, "rtol": tolerance, "atol": tolerance}
        problem = (watched if adaptive else field, start, grid)
        states = odeint_adjoint(*problem, **options, adjoint_params=tuple(adjoint_of)).unbind()
    elif adaptive:
        states = dopri5(field, start, grid, tolerance, watched.before_step)
    else:
        states = _march(field, start, grid, settings.solver)
    return states[::every]


def _march(field: Field, start: Tensor, grid: Tensor, solver: str) -> Sequence[Tensor]:
    own_step = field.step if isinstance(field, ReluField) else None
    advance, states = own_step or partial(step, field, TABLEAUS[solver]), [start]
    for time, length in zip(grid[:-1], grid.diff(), strict=True):
        states.append(advance(time, length, states[-1]))
    return states


def _subdivided(times: Tensor, parts: int) -> Tensor:
    if parts == 1:
        return times
    shares = torch.arange(parts, device=times.device, dtype=times.dtype) / parts
    return torch.cat([times[:-1, None].lerp(times[1:, None], shares).flatten(), times[-1:]])


class _Watched:
    """A field that is told of each adaptive step. The callbacks' names are torchdiffeq's."""

    def __init__(self, field: Field, settings: OctganSettings) -> None:
        self._field, self._limit = field, settings.max_solver_steps
        self._steps = 0

    def __call__(self, time: Tensor, state: Tensor) -> Tensor:
        return self._field(time, state)

    def before_step(self, time: float, length: float) -> None:
        # After a state that is not finite, the solver proposes a step of zero.
        if time + length == time:
            raise TrainingError(DIVERGED)
        self._steps += 1
        if self._steps > self._limit:
            raise TrainingError(
                f"The ODE solver ran past its limit of {self._limit} steps. Raise the "
                "max_solver_steps or the tolerance option, or use a fixed-step solver."
            )

    def callback_step(self, time: Tensor, state: object, length: Tensor) -> None:
        self.before_step(time.item(), length.item())

    callback_step_adjoint = callback_step
