"""What is decided once a run about a dataset: its shape, and each table's columns."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from synth.columns.people import declared_person
from synth.columns.roles import Treatment
from synth.constraints.declared.kinds import Declared
from synth.dataset.documents import Document
from synth.dataset.folding import PEOPLE, ROWS, Documents, Folding
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import (
    ORPHAN,
    KeyCheck,
    Tables,
    check_columns,
    check_keys,
    key_checks,
)
from synth.dataset.opening import is_related
from synth.dataset.tables import Dataset, places
from synth.dataset.unfolding import covers
from synth.encoding.forms import Forms
from synth.encoding.forms.fields import Fields
from synth.encoding.forms.step import stored_field
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.documents import counted_documents, drafted_documents
from synth.fitting.noisy.checks import decide_for_checks
from synth.inference.decisions import decide
from synth.inference.forms import unwrap
from synth.inference.people import find_people
from synth.parsing import arrow
from synth.parsing.schema import empty_table
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.database import DatabaseSpec, check_default_model
from synth.spec.fitting import FitSpec
from synth.storage.stored import Stored

FAMILY = "(family)"
"""A column that tells whose each row is, so that every threshold counts families."""
FILLER = "(filler)"
"""A constant column, for a table that has nothing else to release but foreign keys."""
MANY_POINTED_AT = 4
"""Times the threshold. Among fewer, such as two stores, no key of JSON could be common."""

log = logging.getLogger(__name__)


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
        """The source's private tables."""
        return [name for name in self.folding.schemas if name not in self.graph.public]

    def dataset(self, source: Tables) -> Dataset:
        return Dataset(self.graph, self.folding.unfolded(source, self.graph))

    def unfolded_schemas(self) -> dict[str, pa.Schema]:
        """Of the private tables as they are learned, with their foreign keys."""
        empty = {n: empty_table(self.folding.source_schema(n)) for n in self.folding.schemas}
        tables = self.dataset(empty).tables
        return {name: tables[name].schema for name in self.tables}

    def families(self, dataset: Dataset) -> dict[str, np.ndarray]:
        root = self.graph.root
        return dataset.families(self.tables[root].people(dataset.tables[root]))

    def of_source(self, name: str) -> Decisions:
        """For a table in the source's own shape, where lists and foreign keys are not learned."""
        if self.is_flat:
            return self.tables[name]
        decided, source = self.tables[name], self.folding.source_schema(name).names
        own = [
            *(self.tables[PEOPLE].treatments if self.folding.history else []),
            *decided.treatments,
        ]
        # Who is pointed at cannot be told from one table.
        found = {one.name: one.model_copy(update={"describes": []}) for one in own}
        for column in self.graph.foreign_columns(name):
            reason = "it points at a row of another table"
            found[column] = Treatment(name=column, role=Role.TEXT, fake=Fake.CODE, reason=reason)
        nested = self.folding.nested(name)
        found |= {column: _nested_treatment(column, own) for column, own in nested.items()}
        decided = decided.model_copy(update={"forms": self._source_forms(name)})
        typed = [one for column in source for one in decided.forms.typed_names(column)]
        typed = [one for one in found if one in typed]
        treatments = [found[one] for one in dict.fromkeys([*source, *typed]) if one in found]
        if name != self.graph.root:  # Here a row's family is known only by its owner's key.
            link = self.graph.owning[name]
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
        forms, schema = self.tables[name].forms, self.folding.source_schema(name)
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


def source_key_checks(
    tables: Tables, spec: DatabaseSpec, max_orphans: float | None = None
) -> list[KeyCheck]:
    """What the keys of a database must keep. One table has none."""
    if not spec.root:
        return []
    graph = Graph(root=spec.root, public=spec.public, tables=spec.tables)
    check_columns(graph, tables)
    return list(key_checks(graph, tables, spec.max_orphans if max_orphans is None else max_orphans))


def decide_dataset(tables: Tables, spec: FitSpec) -> DatasetDecisions:
    """Call it on the whole source, before the holdout is split off. It logs the notices.

    Under epsilon it decides only enough to validate the source by. The fit decides anew, and pays.
    """
    spec = DatabaseSpec.taken_from(spec)
    drafts = drafted_documents(tables, spec)
    if not drafts and not is_related(spec, {name: table.schema for name, table in tables.items()}):
        table = tables[ROWS]
        decided = (decide_for_checks if spec.protection.epsilon else decide)(table, spec)
        return DatasetDecisions.of_table(spec, table.schema, decided, len(table))
    folding, whole = _unfolded(tables, spec, drafts)
    if drafts or folding.positions:
        return _decide_by_people(tables, spec, folding, whole)
    return _decide_related(folding, whole, spec, [])


def _decide_by_people(
    tables: Tables, spec: DatabaseSpec, folding: Folding, whole: Dataset
) -> DatasetDecisions:
    """Keys and positions are counted by people, who may be told by the fields that those name.

    So people are first sought in a draft, silently. Whoever is found later counts too.
    """
    dataset, root = whole.without_orphans(), whole.graph.root
    own, fitting = own_columns(dataset, root, None), table_spec(spec, whole.graph, root)
    _, plain = unwrap(own, fitting.columns)
    person = find_people(plain, fitting).person
    people = person.number(plain) if person else None
    holders = {name: [own] for name, own in dataset.families(people).items()}
    families = whole.families(people)
    documents, notices = counted_documents(folding, dataset, holders, spec)
    while True:
        folding, whole = _unfolded(tables, spec, documents, families)
        decided, dataset = _decide_related(folding, whole, spec, notices), whole.without_orphans()
        for name in {folding.table_of(t, column) for t, own in documents.items() for column in own}:
            holders[name] += _holders(decided, dataset, name)
        documents, notices = counted_documents(folding, dataset, holders, spec)
        if documents == folding.documents:
            return decided


def _holders(decided: DatasetDecisions, dataset: Dataset, name: str) -> list[np.ndarray]:
    """Each row's family, its other levels, and those at whom it points, if they are many."""
    families, own = decided.families(dataset), decided.tables[name]
    table = own.typed(own_columns(dataset, name, families))
    pointed = (table[column].to_numpy() for column in pointing_columns(dataset.graph, name))
    many = [one for one in pointed if len(np.unique(one)) >= MANY_POINTED_AT * own.min_rows]
    return [families[name], *(level.number(table) for level in own.levels), *many]


def _unfolded(
    tables: Tables,
    spec: DatabaseSpec,
    documents: Documents,
    families: Mapping[str, np.ndarray] | None = None,
) -> tuple[Folding, Dataset]:
    folding, graph = Folding.of(spec, tables, documents, families)
    _check_spec(spec, folding)
    unfolded = folding.unfolded(tables, graph)
    check_keys(graph, unfolded, spec.max_orphans)
    sole = Dataset(graph, unfolded).sole_links()
    graph = Graph(root=graph.root, public=graph.public, tables=graph.tables, sole=sole)
    return folding, Dataset(graph, unfolded)


def _decide_related(
    folding: Folding, whole: Dataset, spec: DatabaseSpec, notices: list[str]
) -> DatasetDecisions:
    graph, dataset = whole.graph, whole.without_orphans()
    decided = {graph.root: _decide_table(dataset, graph.root, dataset.families(), spec)}
    families = dataset.families(decided[graph.root].people(dataset.tables[graph.root]))
    for name in list(graph.owning)[1:]:
        decided[name] = _decide_table(dataset, name, families, spec)
    notices = [*notices, *_orphan_notices(whole), *_cut_notices(dataset, spec.max_children)]
    notices += [
        f"{c!r} comes out empty: too few people have anything in it." for _, c in folding.emptied
    ]
    for notice in notices:
        log.warning("%s", notice)
    notices += [f"{name}: {notice}" for name, own in decided.items() for notice in own.notices]
    roots = len(dataset.tables[graph.root])
    return DatasetDecisions(
        spec=spec, folding=folding, graph=graph, tables=decided, roots=roots, notices=notices
    )


def own_columns(dataset: Dataset, name: str, families: Mapping[str, np.ndarray] | None) -> pa.Table:
    """The columns that a table's transformer sees. The root tells its people by itself."""
    graph = dataset.graph
    table = dataset.tables[name].drop_columns(graph.foreign_columns(name))
    dropped = {c for c, own in graph.tables[name].columns.items() if own.role == Role.DROP}
    if dropped.issuperset(table.column_names):
        table = table.append_column(FILLER, pa.array(np.zeros(len(table), bool)))
    if families is None:
        return table
    for column, link in pointing_columns(graph, name).items():
        table = table.append_column(column, pa.array(dataset.pointed_at(name, link, families)))
    return table if name == graph.root else table.append_column(FAMILY, pa.array(families[name]))


def pointing_columns(graph: Graph, name: str) -> dict[str, Link]:
    """Like FAMILY, for each other family that a row or one of its ancestors points at."""
    links = [link for own in (name, *graph.ancestors(name)) for link in graph.side_links(own)]
    return {f"({link})": link for link in links if link.parent not in graph.public}


def table_spec(spec: DatabaseSpec, graph: Graph, name: str) -> FitSpec:
    about, key = graph.tables[name], graph.own_key(name)
    columns, protection = dict(about.columns), spec.protection
    if made_up := graph.fresh_column(name):
        columns[made_up] = columns.get(made_up, ColumnSpec()).model_copy(update={"role": Role.KEY})
    for column in [*key, about.order]:
        role = about.columns.get(column or "", ColumnSpec()).role
        if role == Role.DROP or (column == made_up and role not in (None, Role.KEY)):
            raise InputError(f"{name}: {column!r} is a key or an order, so it cannot be {role}.")
    columns |= dict.fromkeys(pointing_columns(graph, name), ColumnSpec(role=Role.DROP))
    if name != graph.root:
        columns[FAMILY] = ColumnSpec(role=Role.DROP)
        protection = protection.model_copy(update={"person": FAMILY})
    elif spec.history and protection.person_columns == [spec.history.of]:
        protection = protection.model_copy(update={"person": None})
    given = {key: getattr(spec, key) for key in FitSpec.model_fields}
    own = {"columns": columns, "rules": about.rules, "protection": protection}
    return FitSpec(**given | own)


def _decide_table(
    dataset: Dataset, name: str, families: Mapping[str, np.ndarray], spec: DatabaseSpec
) -> Decisions:
    graph, table = dataset.graph, dataset.tables[name]
    if not len(table):
        raise InputError(f"{name} has no rows, so there is nothing to learn from. Leave it out.")
    own, fitting = own_columns(dataset, name, families), table_spec(spec, graph, name)
    # Only the root decides the split, so only its people can give way to their households.
    decide_of = partial(
        decide, others=list(pointing_columns(graph, name)), may_widen=name == graph.root
    )
    try:
        decided = decide_of(own, fitting)
        order = graph.tables[name].order
        if order is None or order == graph.fresh_column(name) or _is_learned(decided, order):
            return decided
        # An order such as a ticket number looks like a key, but must be learned to be kept.
        number = {order: ColumnSpec(role=Role.NUMBER)}
        if not arrow.is_number(own[order].type):
            raise InputError(f"the order {order!r} must be a number or a time.")
        fitting = fitting.model_copy(update={"columns": fitting.columns | number})
        return decide_of(own, fitting)
    except InputError as error:
        raise InputError(f"{name}: {error}" if name != ROWS else str(error)) from None


def _is_learned(decided: Decisions, column: str) -> bool:
    return any(one.name == column and one.role.is_modelled for one in decided.treatments)


def _check_spec(spec: DatabaseSpec, folding: Folding) -> None:
    lists = ", ".join(repr(column) for _, column in [*folding.lists.values(), *folding.emptied])
    try:
        check_default_model(spec, f"list columns ({lists})" if lists else "related tables")
    except ValueError as error:
        raise InputError(f"{error}." + " Or give them the role drop." * bool(lists)) from None
    if spec.history:
        fixed = {spec.history.of, *folding.fixed}
        if changing := [name for name in spec.protection.person_columns if name not in fixed]:
            raise InputError(
                f"protection.person: {changing[0]!r} must be a column with one value in all the "
                f"rows of each {spec.history.of!r}. Give each history one, or leave the key out."
            )


def _orphan_notices(dataset: Dataset) -> list[str]:
    owning = dataset.graph.owning.values()
    return [
        f"{count:,} rows of {link} point at no row of {link.parent}. "
        + ("They are left out." if link in owning else "They are learned without that link.")
        for link, rows in dataset.parents.items()
        if (count := int((rows == ORPHAN).sum()))
    ]


def _cut_notices(dataset: Dataset, most: int) -> list[str]:
    found = {name: places(owners) for name, owners in dataset.owners.items()}
    return [
        f"{(own == most).sum():,} parents have over {most:,} rows of {name}. Their last "
        f"{(own >= most).sum():,} rows are cut; max_children sets that limit."
        for name, own in found.items()
        if (own >= most).any()
    ]
