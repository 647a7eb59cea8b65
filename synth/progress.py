"""How long work reports on itself, so that the library needs no tracker or terminal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    """`fraction` of the work is done at `step`; `losses` are the current training losses.

    Some reports go by the clock. Those at a multiple of `stride` make an evenly spaced curve.
    """

    fraction: float
    step: int
    losses: Mapping[str, float] = field(default_factory=dict)
    stride: int = 1


OnProgress = Callable[[Progress], None]
