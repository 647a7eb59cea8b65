"""Every maker of values for a key or text column, and the simplest of them."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from synth.fakers.binary import RandomBytes
from synth.fakers.codes import Codes
from synth.fakers.groups import Grouping, Groups
from synth.fakers.moments import Moments
from synth.fakers.names import Joined, VariedNames
from synth.fakers.network import Ips
from synth.fakers.pool import PoolDraws, Slot
from synth.fakers.prose.writer import Prose
from synth.fakers.uuids import Uuids
from synth.fakers.words import Emails, Lines
from synth.storage.stored import Stored

REDRAWS = 20


class WholeNumbers(PoolDraws):
    """As many digits as the real ones while fresh ones last, and else more."""

    kind: Literal["whole numbers"] = "whole numbers"

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        return pa.array(self.numbers(slot, rng))


class Blanks(Stored):
    """Free text becomes the empty string, and a JSON document an empty one."""

    kind: Literal["blanks"] = "blanks"
    blank: str

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        return pa.repeat(self.blank, slot.count)


class Grouped(Stored):
    """Ids that repeat as the real ones do."""

    kind: Literal["grouped"] = "grouped"
    values: Annotated[
        Codes | Emails | Ips | RandomBytes | Uuids | VariedNames | WholeNumbers,
        Field(discriminator="kind"),
    ]
    grouping: Grouping

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        rows, end = self.grouping.window_rows(slot.total), slot.start + slot.count
        windows = range(slot.start // rows, max(end - 1, slot.start) // rows + 1)
        parts = [self._window(window, slot) for window in windows]
        return pa.concat_arrays(parts).slice(slot.start % rows, slot.count)

    def of_groups(self, groups: Groups, salt: int, rng: np.random.Generator) -> pa.Array:
        """Each group has an id of its own, while unused ones last."""
        slot, values = Slot(groups.start, groups.size, groups.total, salt), self.values
        if isinstance(values, PoolDraws) and any(p.capacity >= slot.total for p in values.pools):
            values = values.model_copy(update={"is_unique": True})
        made = values.make(slot, rng)
        for _ in range(REDRAWS):
            if len(made := pc.unique(made)) >= slot.count:
                break
            made = pa.concat_arrays([made, values.make(slot, rng)])
        return made.take(groups.rows)

    def _window(self, window: int, slot: Slot) -> pa.Array:
        """The last one is remembered, as a window can span many blocks."""
        key, last = (window, slot.total, slot.salt), self._last
        if (made := last.get(key)) is None:
            own = self.grouping.values_of(window, slot)
            values = self.values.make(own, np.random.default_rng([slot.salt, own.start, 1]))
            made = values.take(self.grouping.groups_of(window, slot))
            last.clear()
            last[key] = made
        return made

    @cached_property
    def _last(self) -> dict[tuple[int, int, int], pa.Array]:
        return {}


Faker = Annotated[
    Blanks
    | Codes
    | Emails
    | Grouped
    | Ips
    | Joined
    | Lines
    | Moments
    | Prose
    | RandomBytes
    | Uuids
    | VariedNames
    | WholeNumbers,
    Field(discriminator="kind"),
]
