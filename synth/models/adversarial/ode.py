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

FIELD_STD = 0.1
"""Both fields start at normal weights of this deviation."""
TABLEAUS: dict[str, Sequence[Sequence[float]]] = {
    "euler": [[1]],
    "midpoint": [[1 / 2], [0, 1]],
    "rk4": [[1 / 3], [-1 / 3, 1], [1, -1, 1], [1 / 8, 3 / 8, 3 / 8, 1 / 8]],
}
"""For each stage after the first, and then for the step's end, its weights on earlier slopes."""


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
    is_adaptive = settings.solver not in TABLEAUS
    every = 1 if is_adaptive else settings.solver_steps
    grid = _subdivided(times, every)
    field = _Watched(field, settings.max_solver_steps) if is_adaptive else field
    options = {"method": settings.solver, "rtol": settings.tolerance, "atol": settings.tolerance}
    if settings.adjoint and adjoint_of is not None:
        states = odeint_adjoint(field, start, grid, **options, adjoint_params=tuple(adjoint_of))
    elif is_adaptive:
        states = odeint(field, start, grid, **options)
    else:
        states = _fixed_steps(field, start, grid, TABLEAUS[settings.solver])
    return list(states)[::every]


def _fixed_steps(
    field: Field, start: Tensor, grid: Tensor, tableau: Sequence[Sequence[float]]
) -> list[Tensor]:
    """The steps of torchdiffeq's solvers of the same names.

    Those read the time points on the host, 56 times in one default step of OCT-GAN, and a CUDA
    graph allows no read. On a CPU they make that step only a fifth slower.
    """
    states = [start]
    for time, length in zip(grid[:-1], grid.diff(), strict=True):
        state, offset, moves = states[-1], 0.0, []
        for weights in tableau:
            moves.append(length * field(time + offset * length, state))
            state, offset = states[-1], sum(weights)
            for weight, move in zip(weights, moves, strict=True):
                state = state.add(move, alpha=weight)
        states.append(state)
    return states


def _subdivided(times: Tensor, parts: int) -> Tensor:
    if parts == 1:
        return times
    shares = torch.arange(parts, device=times.device, dtype=times.dtype) / parts
    return torch.cat([times[:-1, None].lerp(times[1:, None], shares).flatten(), times[-1:]])


class _Watched:
    """A field that torchdiffeq tells of each adaptive step, before its own assertions, whose
    messages would print the state."""

    def __init__(self, field: Field, max_steps: int) -> None:
        self._field, self._max_steps, self._steps = field, max_steps, 0

    def __call__(self, time: Tensor, state: Tensor) -> Tensor:
        return self._field(time, state)

    def callback_step(self, time: Tensor, state: Tensor | Sequence[Tensor], length: Tensor) -> None:
        parts = [state] if isinstance(state, Tensor) else state
        if time + length == time or not all(part.isfinite().all() for part in parts):
            raise TrainingError(
                "The ODE solver diverged. Fit again with a lower learning_rate or "
                "critic_learning_rate."
            )
        self._steps += 1
        if self._steps > self._max_steps:
            raise TrainingError(
                f"The ODE solver ran past its limit of {self._max_steps} steps. Raise the "
                "max_solver_steps or the tolerance option, or use a fixed-step solver."
            )

    callback_step_adjoint = callback_step
