"""What is decided once a run about a dataset: its shape, and each table's columns."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from synth.columns.people import declared_person
from synth.columns.roles import Treatment
from synth.constraints.declared.kinds import Declared
from synth.dataset.documents import Document
from synth.dataset.folding import PEOPLE, ROWS, Documents, Folding, JoinedRule, list_columns
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import ORPHAN, Tables, row_codes
from synth.dataset.opening import is_related
from synth.dataset.tables import Dataset, places
from synth.dataset.unfolding import covers
from synth.encoding.forms import Forms
from synth.encoding.forms.fields import Fields
from synth.encoding.forms.step import stored_field
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.arranging import Arrangement
from synth.fitting.documents import counted_documents, drafted_documents
from synth.fitting.noisy.checks import decide_for_checks
from synth.fitting.problems import Problems, database_problems
from synth.fitting.public_tables import stray_cells, stray_notices
from synth.inference.column_names import names_firms
from synth.inference.decisions import decide
from synth.inference.forms import unwrap
from synth.inference.people import find_people
from synth.inference.people.described import OF_THINGS
from synth.parsing import arrow
from synth.parsing.schema import empty_table, plain_schema
from synth.sources.source import check_names
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.database import DatabaseSpec, ForeignKey, check_default_model, foreign_keys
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


def decide_dataset(tables: Tables, spec: FitSpec) -> DatasetDecisions:
    """Call it on the whole source, before the holdout is split off. It logs the notices.

    Under epsilon it decides only enough to validate the source by. The fit decides anew, and pays.
    """
    spec = DatabaseSpec.taken_from(spec)
    if spec.tables:
        database_problems(spec, tables).check()
    else:
        check_names(tables[ROWS].column_names)
    arranged = Arrangement(spec, tables)
    drafts = drafted_documents(tables, arranged.learned_spec)
    if not drafts and not is_related(spec, {name: table.schema for name, table in tables.items()}):
        table = tables[ROWS]
        decided = (decide_for_checks if spec.protection.epsilon else decide)(table, spec)
        return DatasetDecisions.of_table(spec, table.schema, decided, len(table))
    folding, whole = _unfolded(arranged, drafts)
    if drafts or folding.positions:
        return _decide_by_people(arranged, folding, whole)
    return _decide_related(folding, whole, arranged, [])


def _decide_by_people(arranged: Arrangement, folding: Folding, whole: Dataset) -> DatasetDecisions:
    """Keys and positions are counted by people, who may be told by the fields that those name.

    So people are first sought in a draft, silently. Whoever is found later counts too.
    """
    spec, dataset, root = arranged.spec, whole.without_orphans(), whole.graph.root
    own, fitting = own_columns(dataset, root, None), table_spec(spec, whole.graph, root)
    _, plain = unwrap(own, fitting.columns)
    person = find_people(plain, fitting).person
    people = person.number(plain) if person else None
    holders = {name: [own] for name, own in dataset.families(people).items()}
    families = whole.families(people)
    documents, notices = counted_documents(folding, dataset, holders, spec)
    while True:
        folding, whole = _unfolded(arranged, documents, families)
        decided, dataset = (
            _decide_related(folding, whole, arranged, notices),
            whole.without_orphans(),
        )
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
    arranged: Arrangement, documents: Documents, families: Mapping[str, np.ndarray] | None = None
) -> tuple[Folding, Dataset]:
    folding, graph = Folding.of(arranged.learned_spec, arranged.tables, documents, families)
    _check_spec(arranged.spec, folding)
    unfolded = folding.unfolded(arranged.tables, graph)
    fields: dict[str, object] = {"root": graph.root, "public": graph.public, "tables": graph.tables}
    fields |= arranged.graph_fields | {"sole": Dataset(graph, unfolded).sole_links()}
    return folding, Dataset(Graph.model_validate(fields), unfolded)


def _decide_related(
    folding: Folding, whole: Dataset, arranged: Arrangement, notices: list[str]
) -> DatasetDecisions:
    spec, graph, dataset = arranged.spec, whole.graph, whole.without_orphans()
    families, problems, decided, remade = dataset.families(), Problems(), {}, {}
    for name in graph.owning:
        with problems.of(name):
            decided[name] = _decide_table(dataset, name, families, spec)
            if name == graph.root:
                families = dataset.families(decided[name].people(dataset.tables[name]))
    for name in graph.shown:
        with problems.of(name):
            remade[name] = _decide_remade(arranged, name)
    problems.check()
    notices = [*notices, *_orphan_notices(whole), *_cut_notices(dataset, spec.max_children)]
    notices += [
        f"{name}: " * bool(spec.tables)
        + f"{c!r} comes out empty: too few people have anything in it."
        for name, c in folding.emptied
    ]
    strays = stray_cells(spec, arranged.tables)
    notices += [*_small_notices(graph.small, dataset.tables, spec), *stray_notices(strays)]
    notices += [f"{name}: {notice}" for name, own in decided.items() for notice in own.notices]
    for notice in notices:
        log.warning("%s", notice)
    return DatasetDecisions(
        spec=spec,
        folding=folding,
        graph=graph,
        tables=decided,
        roots=len(dataset.tables[graph.root]),
        notices=notices,
        remade=remade,
        withheld={name: list(own) for name, own in strays.items()},
    )


def remade_columns(arranged: Arrangement, name: str) -> tuple[pa.Table, FitSpec]:
    """What is made up or dropped of a table that is not learned, and how. Links are left out."""
    spec, links = arranged.spec, arranged.links
    table, about = arranged.tables[name], links.described(name)
    if name in spec.public:
        names = [column for column, own in about.columns.items() if not own.public]
    else:
        names = [c for c in table.column_names if c not in links.foreign_columns(name)]
    lists = list_columns(table.schema, {})
    columns = {
        c: own for c, own in about.columns.items() if c not in table.column_names or c in names
    }
    for column in names:
        said = columns.get(column, ColumnSpec())
        if column in lists:
            columns[column] = ColumnSpec(role=Role.DROP)
        elif column in links.key_columns(name) and not said.public:
            if said.role == Role.DROP:
                raise InputError(f"{column!r} is a key, so it cannot be {said.role}.")
            fake = said.fake if said.fake and said.fake.can_be_unique else None
            columns[column] = ColumnSpec(role=Role.KEY, fake=fake)
    own = table.select(names).append_column(FAMILY, pa.array(arranged.holders(name)))
    own = own.append_column(FILLER, pa.array(np.zeros(len(table), bool)))
    columns[FAMILY] = ColumnSpec(role=Role.DROP)
    person = spec.protection.person if name == spec.root else FAMILY
    protection = spec.protection.model_copy(update={"person": person})
    given = {key: getattr(spec, key) for key in FitSpec.model_fields}
    return own, FitSpec(**given | {"columns": columns, "protection": protection, "target": None})


def _decide_remade(arranged: Arrangement, name: str) -> Decisions:
    table, spec = remade_columns(arranged, name)
    if len(table):
        decided = _with_firms(name, partial(decide, table, is_quiet=True), spec)
        keys = arranged.links.key_columns(name)
        treatments = [_explained(one, keys) for one in decided.treatments]
        return decided.model_copy(update={"treatments": treatments})
    names = [column for column in table.column_names if column not in (FAMILY, FILLER)]
    reason = "the table has no rows"
    treatments = [Treatment(name=n, role=Role.TEXT, reason=reason) for n in names]
    return Decisions(treatments=treatments, protection=spec.protection)


def _with_firms(name: str, decide_by: Callable[[FitSpec], Decisions], spec: FitSpec) -> Decisions:
    """A bare `name` that would be blank is a company's, if its table is named after those."""
    decided = decide_by(spec)
    blank = [t.name for t in decided.treatments if t.fake == Fake.BLANK and not t.is_chosen]
    if not (names_firms(name) and (own := [c for c in blank if c.lower() == "name"])):
        return decided
    columns = spec.columns | dict.fromkeys(own, ColumnSpec(fake=Fake.COMPANY))
    decided = decide_by(spec.model_copy(update={"columns": columns}))
    guessed = {"reason": "its table is named after companies", "is_chosen": False}
    treatments = [t.model_copy(update=guessed) if t.name in own else t for t in decided.treatments]
    return decided.model_copy(update={"treatments": treatments})


def _explained(one: Treatment, keys: list[str]) -> Treatment:
    """Where a learned table's text would be blank, a small one's has no kind of its own."""
    if one.fake == Fake.BLANK and not one.is_chosen:
        return one.model_copy(update={"fake": None, "reason": "made up from its type and its name"})
    is_key = one.name in keys and one.role == Role.KEY
    return one.model_copy(update={"reason": "it is a key"}) if is_key else one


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
        if isinstance(link, Link):
            theirs = dataset.pointed_at(name, link, families)
        else:
            theirs = row_codes([dataset.tables[name][part] for part in link.columns])
            theirs = np.where(theirs < 0, families[name] + len(theirs), theirs)
        table = table.append_column(column, pa.array(theirs))
    return table if name == graph.root else table.append_column(FAMILY, pa.array(families[name]))


def pointing_columns(graph: Graph, name: str) -> dict[str, Link | ForeignKey]:
    """Like FAMILY, for each other family that a row or one of its ancestors points at."""
    links: list[Link | ForeignKey] = [o.link for o in graph.late if o.link.child == name and o.free]
    links += [link for own in (name, *graph.ancestors(name)) for link in graph.side_links(own)]
    secret = {*graph.owning, *graph.small, *graph.people}
    things = set(graph.small) - set(graph.of_people)
    return {f"({k})" + OF_THINGS * (k.parent in things): k for k in links if k.parent in secret}


def table_spec(spec: DatabaseSpec, graph: Graph, name: str) -> FitSpec:
    about, key = graph.tables[name], graph.own_key(name)
    columns, protection = dict(about.columns), spec.protection
    if made_up := graph.fresh_column(name):
        if columns.get(made_up, ColumnSpec()).public:
            raise InputError(f"{made_up!r} is a key, which is made up, so it cannot be public.")
        columns[made_up] = columns.get(made_up, ColumnSpec()).model_copy(update={"role": Role.KEY})
    for column in [*key, about.order]:
        role = about.columns.get(column or "", ColumnSpec()).role
        if role == Role.DROP or (column == made_up and role not in (None, Role.KEY)):
            raise InputError(f"{column!r} is a key or an order, so it cannot be {role}.")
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
        raise InputError("The table has no rows, so there is nothing to learn from.")
    own, fitting = own_columns(dataset, name, families), table_spec(spec, graph, name)
    # Only the root decides the split, so only its people can give way to their households.
    decide_of = partial(
        decide,
        others=list(pointing_columns(graph, name)),
        may_widen=name == graph.root,
        is_quiet=True,
    )
    decided, order = _with_firms(name, partial(decide_of, own), fitting), graph.tables[name].order
    if order is None or order == graph.fresh_column(name) or _is_learned(decided, order):
        return decided
    # An order such as a ticket number looks like a key, but must be learned to be kept.
    number = {order: ColumnSpec(role=Role.NUMBER)}
    if not arrow.is_number(own[order].type):
        raise InputError(f"the order {order!r} must be a number or a time.")
    return decide_of(own, fitting.model_copy(update={"columns": fitting.columns | number}))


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


def _small_notices(small: list[str], tables: Tables, spec: DatabaseSpec) -> list[str]:
    names = ", ".join(name for name in small if len(tables[name]))
    notice = (
        f"Too small to learn from, as fewer than {spec.min_people:,} people hold their rows: "
        f"{names}. Each keeps its size and its links, and what too few people share is made up."
    )
    return [notice] * bool(names) + [
        f"{name}: the rule {rule.describe()} reads another table, so a small table cannot keep it."
        for name in small
        for rule in spec.tables[name].rules
        if JoinedRule.of(rule, spec.tables, tables[name].column_names)
    ]
