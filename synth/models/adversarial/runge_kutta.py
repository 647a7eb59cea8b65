"""Explicit Runge-Kutta steps of a given length. None reads a value, so none waits for a GPU."""

from collections.abc import Callable, Sequence

from torch import Tensor

Field = Callable[[Tensor, Tensor], Tensor]
"""dh/dt = field(t, h)."""
Tableau = tuple[tuple[float, ...], ...]
"""For each stage after the first, and then for the step's end, its weights on earlier slopes."""

TABLEAUS: dict[str, Tableau] = {
    "euler": ((1,),),
    "midpoint": ((1 / 2,), (0, 1)),
    "rk4": ((1 / 3,), (-1 / 3, 1), (1, -1, 1), (1 / 8, 3 / 8, 3 / 8, 1 / 8)),
}
"""rk4 is Kutta's 3/8 rule."""


def step(field: Field, tableau: Tableau, time: Tensor, length: Tensor, state: Tensor) -> Tensor:
    """h(time + length), from h(time) = `state`."""
    moves = [length * field(time, state)]
    for weights in tableau[:-1]:
        moves.append(length * field(time + sum(weights) * length, moved(state, weights, moves)))
    return moved(state, tableau[-1], moves)


def moved(
    state: Tensor, weights: Sequence[float], slopes: Sequence[Tensor], length: float = 1.0
) -> Tensor:
    """state + length * sum(weights * slopes), in one pass over each slope."""
    state = state.add(slopes[0], alpha=length * weights[0])
    for weight, slope in zip(weights[1:], slopes[1:], strict=True):
        if weight:
            state.add_(slope, alpha=length * weight)
    return state
