"""One table of a dataset as a flat table's fit takes it: its own columns, and a spec."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from synth.dataset.folding import list_columns
from synth.dataset.graph import Graph, Link
from synth.dataset.keys import row_codes
from synth.dataset.tables import Dataset
from synth.errors import InputError
from synth.fitting.arranging import Arrangement
from synth.inference.people.described import OF_THINGS
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import DatabaseSpec, ForeignKey
from synth.spec.fitting import FitSpec

FAMILY = "(family)"
"""A column that tells whose each row is, so that every threshold counts families."""
FILLER = "(filler)"
"""A constant column, for a table that has nothing else to release but foreign keys."""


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
