"""Decide a dataset's shape, and the roles and the people of each of its tables."""

import logging
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from synth.columns.roles import Treatment
from synth.dataset.folding import ROWS, Documents, Folding, JoinedRule
from synth.dataset.graph import Graph
from synth.dataset.keys import ORPHAN, Tables
from synth.dataset.opening import is_related
from synth.dataset.tables import Dataset, places
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.arranging import Arrangement
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.documents import counted_documents, drafted_documents
from synth.fitting.noisy.checks import decide_for_checks
from synth.fitting.problems import Problems, database_problems
from synth.fitting.public_tables import stray_cells, stray_notices
from synth.fitting.table_inputs import (
    FAMILY,
    FILLER,
    own_columns,
    pointing_columns,
    remade_columns,
    table_spec,
)
from synth.inference.column_names import names_firms
from synth.inference.decisions import decide
from synth.inference.forms import unwrap
from synth.inference.people import find_people
from synth.parsing import arrow
from synth.sources.source import check_names
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.database import DatabaseSpec, check_default_model
from synth.spec.fitting import FitSpec

MANY_POINTED_AT = 4
"""Times the threshold. Among fewer, such as two stores, no key of JSON could be common."""

log = logging.getLogger(__name__)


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
