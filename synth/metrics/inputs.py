"""The three tables of a scoring, in each of the forms that the scores read."""

from dataclasses import dataclass
from typing import Self

from synth.columns.people import People, Threshold
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.metrics.individuals import Owned
from synth.metrics.subsets import Tables, shuffled_subsets


@dataclass(frozen=True)
class Inputs:
    decisions: Decisions
    seed: int
    whole: Owned
    apart: Owned
    """The same, less the holdout's people who are in train too. Leaks are judged on these."""
    victims: Tables
    """One row for each of those people."""
    subsets: Owned
    """Bounded, and in random order."""
    thresholds: dict[str, Threshold]
    """Each column's, for the subset of train."""

    @classmethod
    def of(cls, tables: Tables, decisions: Decisions, seed: int) -> Self:
        tables = _selected(Tables(*map(decisions.typed, tables)), decisions)
        whole, subsets = (Owned.of(t, decisions) for t in (tables, shuffled_subsets(tables, seed)))
        apart, thresholds = (
            whole.without_shared_people(),
            decisions.thresholds(subsets.tables.train),
        )
        return cls(decisions, seed, whole, apart, apart.one_row_each(seed), subsets, thresholds)

    def sources_of(self, name: str, owned: Owned) -> People:
        """Whose each of a column's training values is, which tells how much luck is in them."""
        if any(one.describes for one in self.decisions.treatments if one.name == name):
            return self.decisions.threshold(owned.tables.train, name).people
        return owned.train

    def noise(self, name: str) -> float:
        """The share of a column's rows that differential privacy's noise may have moved."""
        return self.decisions.noise.get(name, 0.0)

    @property
    def width(self) -> int:
        """The number of columns, over which each check's chance of a false alarm is spread."""
        return len(self.thresholds)


def _selected(tables: Tables, decisions: Decisions) -> Tables:
    """The real tables keep the person's columns, also those that are not released."""
    names = [treatment.name for treatment in decisions.released]
    real = list(dict.fromkeys([*names, *decisions.person_columns]))
    wanted = real, real, names
    for kind, table, own in zip(Tables._fields, tables, wanted, strict=True):
        present = table.column_names
        if missing := [name for name in own if present.count(name) != 1]:
            raise InputError(
                f"The {kind} table needs exactly one column {missing[0]!r}, as train has. "
                "Add it, or give it the role drop."
            )
    return Tables(*(table.select(own) for table, own in zip(tables, wanted, strict=True)))
