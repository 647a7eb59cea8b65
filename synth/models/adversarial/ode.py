"""The one way in which an ODE is solved here: torchdiffeq, with clear failures."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torchdiffeq import odeint, odeint_adjoint

from synth.errors import TrainingError
from synth.spec.gans import OctganSettings

Field = Callable[[Tensor, Tensor], Tensor]
"""dh/dt = field(t, h)."""

FIELD_STD = 0.1
"""Both fields start at normal weights of this deviation."""

DIVERGED = "The ODE solver diverged. Fit again with a lower learning_rate or critic_learning_rate."


def solve(
    field: Field,
    start: Tensor,
    times: Tensor,
    settings: OctganSettings,
    adjoint_of: Iterable[Tensor] | None = None,
) -> Tensor:
    """h at each of `times`, which rise or fall, from h(times[0]) = `start`: (times, *start.shape).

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
        states = odeint_adjoint(*problem, **options, adjoint_params=tuple(adjoint_of))
    else:
        states = odeint(*problem, **options)
    if not states.detach()[-1].isfinite().all():
        raise TrainingError(DIVERGED)
    return states if every == 1 else states[::every]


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
