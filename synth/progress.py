"""How long work reports on itself, so that the library needs no tracker or terminal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    """`fraction` of the work is done at `step`; `losses` are the current training losses."""

    fraction: float
    step: int
    losses: Mapping[str, float] = field(default_factory=dict)


OnProgress = Callable[[Progress], None]
