"""What is decided once a run about a dataset: its shape, and each table's columns."""

from typing import Self

import numpy as np
import pyarrow as pa

from synth.columns.people import declared_person
from synth.columns.roles import Treatment
from synth.constraints.declared.kinds import Declared
from synth.dataset.documents import Document
from synth.dataset.folding import PEOPLE, ROWS, Folding
from synth.dataset.graph import Graph
from synth.dataset.keys import Tables
from synth.dataset.tables import Dataset
from synth.dataset.unfolding import covers
from synth.encoding.forms import Forms
from synth.encoding.forms.fields import Fields
from synth.encoding.forms.step import stored_field
from synth.fitted.decisions import Decisions
from synth.parsing.schema import empty_table, plain_schema
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.database import DatabaseSpec, foreign_keys
from synth.spec.fitting import FitSpec
from synth.storage.stored import Stored


class DatasetDecisions(Stored):
    """`tables` has the private tables as they are learned: unfolded, and without foreign keys."""

    spec: DatabaseSpec
    folding: Folding
    graph: Graph
    tables: dict[str, Decisions]
    roots: int
    """How many rows of the root were decided on. For a large flat table, that is a subset's."""
    notices: list[str]
    is_flat: bool = False
    """Whether it is one table whose rows have no context, and which any model can learn."""
    declared: dict[str, Declared] = {}
    """What a SQL source declares of each of its tables."""
    remade: dict[str, Decisions] = {}
    """Of each small table, and of each public one's columns that are made up or dropped."""
    withheld: dict[str, list[str]] = {}
    """Of each public table, the columns that are copied but for a few cells with a contact."""

    @classmethod
    def of_table(cls, spec: FitSpec, schema: pa.Schema, decided: Decisions, rows: int) -> Self:
        spec = DatabaseSpec.taken_from(spec)
        folding, graph = Folding.of(spec, {ROWS: empty_table(schema)})
        return cls(
            spec=spec,
            folding=folding,
            graph=graph,
            tables={ROWS: decided},
            roots=rows,
            notices=decided.notices,
            is_flat=True,
        )

    @property
    def private(self) -> list[str]:
        """The source's tables that are learned."""
        return [name for name in self.folding.schemas if name not in self.graph.public]

    def remade_schema(self, name: str) -> pa.Schema:
        """Of a table that is not learned: the source's, less any dropped column."""
        said, schema = self.spec.tables[name].columns, self.folding.source_schema(name)
        kept = [f for f in schema if said.get(f.name, ColumnSpec()).role != Role.DROP]
        return plain_schema(pa.schema(kept, schema.metadata))

    def dataset(self, source: Tables) -> Dataset:
        return Dataset(self.graph, self.folding.unfolded(source, self.graph))

    def unfolded_schemas(self) -> dict[str, pa.Schema]:
        """Of the private tables as they are learned, with their foreign keys."""
        empty = {n: empty_table(self.folding.source_schema(n)) for n in self.folding.schemas}
        tables = self.dataset(empty).tables
        return {name: tables[name].schema for name in self.tables}

    def families(self, dataset: Dataset) -> dict[str, np.ndarray]:
        root = self.graph.root
        return dataset.families(
            self.tables[root].people(dataset.tables[root]) if self.tables else None
        )

    def of_source(self, name: str) -> Decisions:
        """For a table in the source's own shape, where lists and foreign keys are not learned."""
        if self.is_flat:
            return self.tables[name]
        decided, source = (self.tables | self.remade)[name], self.folding.source_schema(name).names
        own = [
            *(self.tables[PEOPLE].treatments if self.folding.history else []),
            *decided.treatments,
        ]
        # Who is pointed at cannot be told from one table.
        found = {one.name: one.model_copy(update={"describes": []}) for one in own}
        declared = [c for k in foreign_keys(self.spec.tables) if k.child == name for c in k.columns]
        small = [c for c in declared if name in self.graph.small and c not in found]
        for column in (*self.graph.foreign_columns(name), *small):
            reason = "it points at a row of another table"
            found[column] = Treatment(name=column, role=Role.TEXT, fake=Fake.CODE, reason=reason)
        nested = self.folding.nested(name)
        found |= {column: _nested_treatment(column, own) for column, own in nested.items()}
        decided = decided.model_copy(update={"forms": self._source_forms(name)})
        typed = [one for column in source for one in decided.forms.typed_names(column)]
        typed = [one for one in found if one in typed]
        treatments = [found[one] for one in dict.fromkeys([*source, *typed]) if one in found]
        if name != self.graph.root:  # Here a row's family is known only by its owner's key.
            link = self.graph.owning.get(name)
            person = list(link.columns) if link and link.child == name else False
            protection = decided.protection.model_copy(update={"person": person})
            decided = decided.model_copy(update={"protection": protection, "found_person": None})
        if self.folding.history:  # Its people may have households.
            root = self.tables[PEOPLE]
            wider = root.found_person or declared_person(root.protection)
            decided = decided.model_copy(
                update={"levels": [*decided.levels, *filter(None, [wider])]}
            )
        return decided.model_copy(update={"treatments": treatments})

    def within(self, name: str, column: str) -> list[Treatment]:
        """Those of the released fields and items of a column that is taken apart."""
        home = self.folding.table_of(name, column)
        lists = [
            c for c, (own, at) in self.folding.lists.items() if own == home and covers(column, at)
        ]
        tables = [home, *(table for child in lists for table in self.graph.tree(child))]
        return [t for own in tables for t in self.tables[own].released if covers(column, t.name)]

    def _source_forms(self, name: str) -> Forms:
        forms, schema = (self.tables | self.remade)[name].forms, self.folding.source_schema(name)
        steps = [
            Fields(source=stored_field(schema.field(column)), document=document)
            for column, document in self.folding.nested(name).items()
            if document or pa.types.is_struct(schema.field(column).type)
        ]
        fixed = self.tables[PEOPLE].forms.steps if self.folding.history else []
        return forms.model_copy(update={"steps": [*steps, *fixed, *forms.steps]})


def _nested_treatment(name: str, document: Document | None) -> Treatment:
    if document:
        return Treatment(name=name, role=Role.JSON, reason="it is JSON, learned field by field")
    reason = "its items are learned as rows"
    return Treatment(name=name, role=Role.TEXT, fake=Fake.BLANK, reason=reason)
