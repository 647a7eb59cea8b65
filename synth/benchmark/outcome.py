"""What examining a model's rows finds."""

from collections.abc import Sequence
from typing import NamedTuple


class Outcome(NamedTuple):
    """The fields are a `Cell`'s."""

    scores: dict[str, float]
    points: Sequence[tuple[float, float]] = ()
    refusal: str = ""
