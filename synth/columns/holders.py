"""By whom each column's values are counted, where people nest or a row tells of several."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from synth.columns.people import Person, Threshold, value_codes
from synth.columns.roles import Treatment
from synth.parsing import arrow


class Holders:
    """Each row's person, and its holder at each of the other `levels`."""

    def __init__(
        self, table: pa.Table, min_rows: int, person: Person | None, levels: Sequence[Person]
    ) -> None:
        self._table, self.min_rows = table, min_rows
        self._people = person.number(table) if person else None
        self._levels = {tuple(level.columns): level.number(table) for level in levels}

    def threshold(self, treatment: Treatment) -> Threshold:
        if treatment.is_public:
            return Threshold(1, None)
        return self.counting(
            treatment.name, treatment.counted_by, treatment.describes, treatment.avoids_real
        )

    def writers(self, treatment: Treatment) -> list[np.ndarray]:
        """For free text: each row's person, and then everyone else who may hold it."""
        people = np.arange(len(self._table)) if self._people is None else self._people
        about = [arrow.codes(self._table[other]) for other in treatment.describes]
        return [people, *self._levels.values(), *about]

    def counting(
        self, name: str, counted_by: list[str], describes: list[str], may_be_id: bool = False
    ) -> Threshold:
        """A value is kept only if enough holders of every level have it."""
        column, levels = self._table[name], list(self._levels.values())
        usual = self._levels.get(tuple(counted_by), self._people)
        if usual is not self._people and self._people is not None:
            levels.append(self._people)
        levels += [arrow.codes(self._table[other]) for other in describes]
        if may_be_id:
            levels.append(Person(columns=[name], may_be_amount=True).number(self._table))
        threshold = Threshold(self.min_rows, usual)
        if not levels or not arrow.is_supported(column.type):
            return threshold
        return threshold.or_fewer(value_codes(column), levels)
