"""How the source has changed, and so how large each table is to be."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from synth.errors import SynthError

MIN_PEOPLE = 50
"""So many must have joined, left or changed before any row changes for growth."""


class CannotContinue(SynthError):
    """The release must be drawn anew. The message says why."""


@dataclass(frozen=True)
class Growth:
    """Since the source that the live release last followed."""

    roots: int
    """How many the new release is to have."""
    people: int
    """How many joined or left, or have other rows now."""
    lost: float = 0.0
    """The share of that source's roots that are gone."""
    rows_before: Mapping[str, int] = field(default_factory=dict)
    """Of each of that source's tables."""
    replaced: float = 1.0
    """The share of the larger source's cells that the other does not have."""

    @property
    def is_waiting(self) -> bool:
        return self.people < MIN_PEOPLE
