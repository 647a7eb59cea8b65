"""The critic's field without batch normalisation, and its Runge-Kutta step in closed form.

The field is so narrow that a step's cost is its number of operations. It is also piecewise
linear: with each ReLU held open or shut, a step is linear in its state. So the gradient of a
penalty on the step's slope is that of the same step without its biases, run on the penalty's pull.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from synth.models.adversarial.norm_relu import gated
from synth.models.adversarial.runge_kutta import Tableau


class ReluField(nn.Module):
    """ReLU, append t, Linear(2w), ReLU, Linear(w), ReLU. `step` follows `tableau`."""

    mixing: Tensor

    def __init__(self, width: int, tableau: Tableau, std: float, rng: torch.Generator) -> None:
        super().__init__()
        self.first = nn.Parameter(std * torch.randn(width, 2 * width, generator=rng))
        self.of_time = nn.Parameter(std * torch.randn(2 * width, generator=rng))
        self.second = nn.Parameter(std * torch.randn(2 * width, width, generator=rng))
        self.first_bias = nn.Parameter(torch.zeros(2 * width))
        self.second_bias = nn.Parameter(torch.zeros(width))
        rows = [[*row, *[0] * (len(tableau) - len(row))] for row in ((), *tableau)]
        self.register_buffer("mixing", torch.tensor(rows, dtype=torch.float64), persistent=False)

    def forward(self, time: Tensor, state: Tensor) -> Tensor:
        hidden = torch.addmm(self.first_bias + time * self.of_time, state.relu(), self.first)
        return torch.addmm(self.second_bias, hidden.relu(), self.second).relu()

    def step(self, time: Tensor, length: Tensor, state: Tensor) -> Tensor:
        """h(time + length). Only its slope in `state` can be differentiated again."""
        mixing = length * self.mixing.to(state.dtype)
        biases = torch.addr(self.first_bias, time + mixing[:-1].sum(1), self.of_time)
        return _Step.apply(state, mixing, self.first, self.second, biases, self.second_bias)


class Stages(NamedTuple):
    """A value at each of the field's three ReLUs, each as (stages, rows, width)."""

    inputs: Tensor
    hidden: Tensor
    slopes: Tensor


class _Step(torch.autograd.Function):
    """Stage i is at state + mixing[i] @ slopes, and the last row of `mixing` gives the end."""

    @staticmethod
    def forward(ctx: Any, state: Tensor, mixing: Tensor, *weights: Tensor) -> Tensor:
        first, second, biases, second_bias = weights

        def stage(i: int, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            hidden = torch.addmm(biases[i], state.relu_(), first).relu_()
            return state, hidden, torch.addmm(second_bias, hidden, second).relu_()

        end, values = _sweep(state, mixing, stage)
        ctx.save_for_backward(mixing, first, second, *values)
        return end

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return _Slope.apply(incoming, *ctx.saved_tensors), *[None] * 5
        mixing, first, second, *saved = ctx.saved_tensors
        values = Stages(*saved)
        pulls = _sweep_back(incoming, mixing, first, second, values)
        of_biases = pulls.hidden.sum(1), pulls.slopes.sum((0, 1))
        return pulls.inputs.sum(0), *_weight_gradients(values, pulls), *of_biases


class _Slope(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, incoming: Tensor, *saved: Tensor) -> Tensor:
        mixing, first, second, *values = saved
        ctx.pulls = _sweep_back(incoming, mixing, first, second, Stages(*values))
        ctx.save_for_backward(*saved)
        return ctx.pulls.inputs.sum(0)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, pull: Tensor) -> tuple[Tensor | None, ...]:
        mixing, first, second, inputs, hidden, slopes = ctx.saved_tensors

        def stage(i: int, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            state = gated(state, inputs[i])
            between = gated(state @ first, hidden[i])
            return state, between, gated(between @ second, slopes[i])

        end, tangents = _sweep(pull, mixing, stage)
        return end, *_weight_gradients(tangents, ctx.pulls), *[None] * 3


def _sweep(
    state: Tensor, mixing: Tensor, stage: Callable[[int, Tensor], tuple[Tensor, Tensor, Tensor]]
) -> tuple[Tensor, Stages]:
    """The step's end, and what `stage` made of each stage's number and state."""
    *rows, last = mixing
    slopes, start = state.new_zeros(len(rows), *state.shape), state.flatten()
    columns, values = slopes.flatten(1).T, []
    for i, row in enumerate(rows):
        inputs, hidden, slopes[i] = stage(i, start.addmv(columns, row).view_as(state))
        values.append((inputs, hidden))
    inputs, hidden = map(torch.stack, zip(*values, strict=True))
    return start.addmv(columns, last).view_as(state), Stages(inputs, hidden, slopes)


def _sweep_back(
    incoming: Tensor, mixing: Tensor, first: Tensor, second: Tensor, values: Stages
) -> Stages:
    """The gradients before each ReLU. `inputs` has one more: that of the step's end."""
    of_states = incoming.new_zeros(len(mixing), *incoming.shape)
    of_states[-1] = incoming
    columns, first, second, found = of_states.flatten(1).T, first.T, second.T, []
    for i, weights in reversed(list(enumerate(mixing.T))):
        of_slope = gated(columns.mv(weights).view_as(incoming), values.slopes[i])
        of_hidden = gated(of_slope @ second, values.hidden[i])
        of_states[i] = gated(of_hidden @ first, values.inputs[i])
        found.append((of_hidden, of_slope))
    return Stages(of_states, *map(torch.stack, zip(*reversed(found), strict=True)))


def _weight_gradients(values: Stages, pulls: Stages) -> tuple[Tensor, Tensor, Tensor]:
    """Of the mixing and of the two layers, each one product over all the stages."""
    return (
        pulls.inputs.flatten(1) @ values.slopes.flatten(1).T,
        values.inputs.flatten(0, 1).T @ pulls.hidden.flatten(0, 1),
        values.hidden.flatten(0, 1).T @ pulls.slopes.flatten(0, 1),
    )
