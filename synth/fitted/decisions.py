"""What is decided once a run. Validation, training, scoring and reports are handed it."""

from collections.abc import Collection

import pyarrow as pa

from synth.columns.holders import Holders
from synth.columns.people import People, Person, Threshold, declared_person
from synth.columns.roles import Treatment
from synth.encoding.forms import Forms
from synth.spec.columns import Protection, Role
from synth.storage.stored import Stored


class Decisions(Stored):
    """Each source column's treatment, and how people are counted. It holds no cell."""

    treatments: list[Treatment]
    protection: Protection
    forms: Forms = Forms()
    """How the source writes its dates and amounts. All else here is of the typed columns."""
    found_person: Person | None = None
    levels: list[Person] = []
    """Whoever else may hold rows. A value is kept only if enough of each level hold it too."""
    noise: dict[str, float] = {}
    """Under epsilon, about the share of each column's rows that noise may have moved."""
    notices: list[str] = []
    """Each guess about people and each loss of a column, in words for whoever runs the release."""

    @property
    def released(self) -> list[Treatment]:
        return [one for one in self.treatments if one.role != Role.DROP]

    @property
    def public(self) -> list[str]:
        return [one.name for one in self.released if one.is_public]

    @property
    def min_rows(self) -> int:
        return self.protection.min_rows

    @property
    def person(self) -> list[str]:
        """The columns that together tell whose row it is; none if each row is a person."""
        return self._person.columns if self._person else []

    @property
    def person_columns(self) -> list[str]:
        """Every column that `people` and `threshold` read, dropped or not."""
        own = [*self.person, *(self._person.stand_ins if self._person else [])]
        own += self.protection.person_columns
        own += [name for level in self.levels for name in level.columns]
        own += [name for one in self.treatments for name in (*one.counted_by, *one.describes)]
        return list(dict.fromkeys(own))

    @property
    def person_reason(self) -> str:
        if self._person:
            return self._person.reason
        is_said = self.protection.person is False
        return "the spec says so" if is_said else "nothing shows that one person has many rows"

    @property
    def is_person_guessed(self) -> bool:
        return bool(self._person and self._person.is_guessed)

    def typed(self, table: pa.Table) -> pa.Table:
        """With written dates and amounts as what they are, and structs taken apart."""
        return self.forms.read(table)

    def people(self, table: pa.Table) -> People:
        if not self._person:
            return None
        return self._person.number(self.forms.read(table, only=self.person_columns))

    def threshold(self, table: pa.Table, name: str) -> Threshold:
        return self.thresholds(table, [name])[name]

    def thresholds(self, table: pa.Table, only: Collection[str] = ()) -> dict[str, Threshold]:
        """For each released column, how many people must hold a value, and who holds each row."""
        wanted = [one for one in self.released if not only or one.name in only]
        table = self.forms.read(table, only=[*self.person_columns, *(one.name for one in wanted)])
        holders = self.holders(table)
        return {one.name: holders.threshold(one) for one in wanted}

    def holders(self, typed: pa.Table) -> Holders:
        return Holders(typed, self.min_rows, self._person, self.levels)

    @property
    def _person(self) -> Person | None:
        return self.found_person or declared_person(self.protection)
