"""Dormand-Prince 5(4) with Shampine's error estimate and dense output.

It takes the steps that torchdiffeq takes. It is written out because a gradient penalty
differentiates twice through every operation, and there most are spent on bookkeeping. Here the
step sizes are plain numbers, and only a step that holds a wanted time is interpolated.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from synth.models.adversarial.runge_kutta import Field, Tableau, moved

STAGES: Tableau = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
"""The slope at the step's end is a seventh stage, and the first of the next step."""
END = (*STAGES[-1], 0)
FOURTH_ORDER_END = (1951 / 21600, 0, 22642 / 50085, 451 / 720, -12231 / 42400, 649 / 6300, 1 / 60)
MIDDLE = (
    6025192743 / 60171106304,
    0,
    51252292925 / 130801643196,
    -2691868925 / 90256659456,
    187940372067 / 3189068634112,
    -1776094331 / 39487288512,
    11237099 / 470086768,
)
QUARTIC = ((1, 0, 0, 0), (-4, 16, -5, 1), (5, -32, 14, -3), (-2, 16, -8, 2))
"""The coefficients of x to x^4, from the first slope, the middle, the end and the last slope."""
ORDER = 5
SAFETY, LEAST_FACTOR, MOST_FACTOR = 0.9, 0.2, 10.0


@dataclass(frozen=True)
class Step:
    """`offset` is its start, from the solve's first time. `length` is negative going back."""

    offset: float
    length: float
    state: Tensor
    slopes: list[Tensor]

    def at(self, offset: Tensor) -> Tensor:
        first, *_, last = torch.eye(len(END)).tolist()
        knots = self.state.new_tensor([first, MIDDLE, END, last])
        share = (offset - self.offset) / self.length
        powers = share ** torch.arange(1, len(QUARTIC) + 1, device=share.device)
        weights = self.length * powers @ knots.new_tensor(QUARTIC) @ knots
        return self.state + torch.tensordot(weights, torch.stack(self.slopes), dims=1)


def dopri5(
    field: Field,
    start: Tensor,
    times: Tensor,
    tolerance: float,
    before_step: Callable[[float, float], None],
) -> list[Tensor]:
    """h at each of `times`. `before_step` hears the offset and the length of each try."""
    offsets = (times[1:] - times[0]).unbind()

    def slope_at(offset: float, state: Tensor) -> Tensor:
        return field(times[0] + offset, state)

    direction = math.copysign(1, offsets[-1].item())
    steps = _accepted_steps(slope_at, start, direction, tolerance, before_step)
    states, step = [start], next(steps)
    for offset in offsets:
        while abs(offset.item()) > abs(step.offset + step.length):
            step = next(steps)
        states.append(step.at(offset))
    return states


def _accepted_steps(
    slope_at: Callable[[float, Tensor], Tensor],
    state: Tensor,
    direction: float,
    tolerance: float,
    before_step: Callable[[float, float], None],
) -> Iterator[Step]:
    offset, slope = 0.0, slope_at(0.0, state)
    length = _first_length(slope_at, state, slope, direction, tolerance)
    while True:
        before_step(offset, length)
        slopes = [slope]
        for weights in STAGES:
            end = moved(state, weights, slopes, length)
            slopes.append(slope_at(offset + sum(weights) * length, end))
        step = Step(offset, length, state, slopes)
        if (error := _error(step, end, tolerance)) <= 1:
            yield step
            offset, state, slope = offset + length, end, slopes[-1]
        length *= _length_factor(error)


@torch.no_grad()
def _error(step: Step, end: Tensor, tolerance: float) -> float:
    """As a multiple of what is tolerated."""
    weights = [fifth - fourth for fifth, fourth in zip(END, FOURTH_ORDER_END, strict=True)]
    gap = moved(end.new_zeros(()), weights, step.slopes, step.length)
    return _size(gap.div_(step.state.abs().maximum(end.abs()).add_(1))) / tolerance


def _length_factor(error: float) -> float:
    """An accepted step is never followed by a shorter one. An error that is NaN gives 0."""
    if math.isnan(error):
        return 0.0
    wanted = SAFETY / error ** (1 / ORDER) if error else MOST_FACTOR
    return min(MOST_FACTOR, max(wanted, 1.0 if error < 1 else LEAST_FACTOR))


@torch.no_grad()
def _first_length(
    slope_at: Callable[[float, Tensor], Tensor],
    state: Tensor,
    slope: Tensor,
    direction: float,
    tolerance: float,
) -> float:
    """From a trial Euler step, as in Hairer, Norsett and Wanner, section II.4."""
    scale = tolerance * (1 + state.abs())
    size, speed = _size(state / scale), _size(slope / scale)
    if not math.isfinite(size + speed):
        return 0.0
    trial = 0.01 * size / speed if min(size, speed) >= 1e-5 else 1e-6
    later = slope_at(direction * trial, state.add(slope, alpha=direction * trial))
    change = max(speed, _size((later - slope) / scale) / trial)
    length = (0.01 / change) ** (1 / ORDER) if change > 1e-15 else max(1e-6, trial / 1000)
    return direction * min(100 * trial, length)


def _size(values: Tensor) -> float:
    return values.square().mean().sqrt().item()
