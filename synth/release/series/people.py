"""Who each person of a source is, in terms that hold from one day's source to the next."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from synth.columns.people import amount_codes, declared_person, joint_codes, value_codes
from synth.dataset.fingerprints import fingerprints, mixed, numbered, row_fingerprints
from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.dataset.tables import Dataset, places
from synth.dataset.unfolding import row_key
from synth.fitted.decisions import Decisions
from synth.fitting.arranging import Arrangement
from synth.fitting.decisions import DatasetDecisions
from synth.sources.source import Source
from synth.spec.columns import Role


def id_columns(decisions: DatasetDecisions, name: str) -> list[str]:
    """What tells a table's people apart: the person, or else its key. It may have neither."""
    decided, graph = _decided(decisions, name), decisions.graph
    if name == graph.root and decided.person:
        return decided.person
    key = (
        graph.tables[name].key
        or [one.name for one in decided.treatments if one.role == Role.KEY][:1]
    )
    return [one for one in key if one != row_key(name)]


def _decided(decisions: DatasetDecisions, name: str) -> Decisions:
    return (decisions.tables | decisions.remade)[name]


class Population:
    """The people of a dataset, numbered from 0. A flat table is read a column at a time."""

    def __init__(
        self,
        tables: Mapping[str, pa.Table | Source],
        families: Mapping[str, np.ndarray],
        decisions: DatasetDecisions,
        list_places: Mapping[str, np.ndarray],
    ) -> None:
        self._tables, self._decisions, self._list_places = tables, decisions, list_places
        numbers, own = np.unique(np.concatenate([*families.values()]), return_inverse=True)
        ends = np.cumsum([len(rows) for rows in families.values()])
        self.count = len(numbers)
        self.of_rows = dict(zip(families, np.split(own, ends[:-1]), strict=True))
        """By private table, whose each row is."""

    @classmethod
    def of(cls, dataset: Dataset, decisions: DatasetDecisions) -> "Population":
        items = {name: places(dataset.owners[name]) for name in decisions.folding.lists}
        return cls(dataset.tables, decisions.families(dataset), decisions, items)

    @classmethod
    def of_flat(cls, source: Source, decisions: DatasetDecisions) -> "Population":
        decided, people = decisions.tables[ROWS], None
        if decided.person:
            names = dict.fromkeys(map(decided.forms.source_name, decided.person_columns))
            people = decided.people(source.read(list(names)))
        rows = np.arange(source.rows) if people is None else people
        return cls({ROWS: source}, {ROWS: rows}, decisions, {})

    @classmethod
    def of_small(cls, source: Tables, decisions: DatasetDecisions) -> "Population":
        """Of a database of which nothing is learned."""
        families = Arrangement(decisions.spec, source).families
        return cls(source, families, decisions, {})

    @cached_property
    def firsts(self) -> dict[str, np.ndarray]:
        """By table, the people who are in no table before it: the roots', and then loose rows'."""
        is_seen, found = np.zeros(self.count, bool), {}
        for name, own in self.of_rows.items():
            found[name] = np.unique(own[~is_seen[own]])
            is_seen[own] = True
        return found

    @cached_property
    def contents(self) -> np.ndarray:
        """A fingerprint of all of each person's rows, in whatever order they come."""
        sums = np.zeros(self.count, np.uint64)
        for name, own in self.of_rows.items():
            columns = (self._read(name, [one])[one] for one in sorted(self._released(name)))
            rows = row_fingerprints(columns, len(own))
            at = self._list_places.get(name)
            np.add.at(sums, own, rows if at is None else mixed(rows, at))
        return sums

    @cached_property
    def identities(self) -> np.ndarray:
        """A fingerprint of each person's id. With none, of their rows and its occurrence number."""
        found = numbered(self.contents)
        for name, own in self.of_rows.items():
            if not len(self.firsts[name]):
                continue
            is_first = np.isin(own, self.firsts[name])
            for has_id, ids in self._ids(name):
                rows = has_id & is_first
                # The least, since one person's rows may spell a missing part of an id in two ways.
                found[own[rows]] = np.iinfo(np.uint64).max
                np.minimum.at(found, own[rows], ids[rows])
            if name != self._decisions.graph.root:  # Actor 1 is not customer 1.
                people = self.firsts[name]
                kind = np.repeat(fingerprints(pa.array([name])), len(people))
                found[people] = mixed(found[people], kind)
        return found

    def cells(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """For each column other than the ids: its name, whose each cell is, and its fingerprint."""
        for name, own in self.of_rows.items():
            ids = {*id_columns(self._decisions, name), *self._decisions.graph.foreign_columns(name)}
            for column in [one for one in self._released(name) if one not in ids]:
                yield f"{name}.{column}", own, fingerprints(self._read(name, [column])[column])

    def _ids(self, name: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Which rows have an id, and its fingerprint. An id comes after what stands in for it."""
        decided, is_root = _decided(self._decisions, name), name == self._decisions.graph.root
        person = (decided.found_person or declared_person(decided.protection)) if is_root else None
        read = amount_codes if person and person.may_be_amount else value_codes
        stand_ins = person.stand_ins if person else []
        for names, codes in ((stand_ins, value_codes), (id_columns(self._decisions, name), read)):
            if names:
                written = self._read(name, list(map(decided.forms.source_name, names)))
                columns = decided.forms.read(written, only=names).select(names).columns
                has_id = joint_codes([codes(column) for column in columns]) >= 0
                yield has_id, row_fingerprints(columns, len(has_id))

    def _released(self, name: str) -> list[str]:
        """A dropped column, such as the time of the export, may change and move nobody."""
        decided = _decided(self._decisions, name)
        names = {decided.forms.source_name(one.name) for one in decided.released}
        names |= set(self._decisions.graph.foreign_columns(name))
        names -= set(map(row_key, self._tables))  # It only joins a row with its lists' items.
        return [one for one in self._tables[name].schema.names if one in names]

    def _read(self, name: str, columns: Sequence[str]) -> pa.Table:
        table, columns = self._tables[name], list(dict.fromkeys(columns))
        return table.read(columns) if isinstance(table, Source) else table.select(columns)
