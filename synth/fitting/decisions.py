"""What is decided once a run. Validation, training, scoring and reports are handed it."""

import pyarrow as pa

from synth.columns.roles import Treatment
from synth.fitting.people import People, people_of
from synth.fitting.roles import assign_roles, keyed_by_rules, warn_of_unnamed_person
from synth.spec.columns import Protection, Role
from synth.spec.fitting import FitSpec
from synth.storage.stored import Stored


class Decisions(Stored):
    """Each source column's treatment, and how people are counted. It holds no cell."""

    treatments: list[Treatment]
    protection: Protection

    @property
    def released(self) -> list[Treatment]:
        return [one for one in self.treatments if one.role != Role.DROP]

    @property
    def min_rows(self) -> int:
        return self.protection.min_rows

    @property
    def person(self) -> list[str]:
        """The columns that together tell whose row it is; none if each row is a person."""
        return [] if self.protection.person is None else [self.protection.person]

    def people(self, table: pa.Table) -> People:
        return people_of(table, self.protection)


def decide(table: pa.Table, spec: FitSpec) -> Decisions:
    treatments = keyed_by_rules(assign_roles(table, spec.columns, spec.protection), spec.rules)
    warn_of_unnamed_person(table, treatments, spec.protection)
    return Decisions(treatments=treatments, protection=spec.protection)
