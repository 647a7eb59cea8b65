"""A history, lists and JSON are related tables in disguise: unfold them, and fold them back."""

from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
import pyarrow as pa

from synth.dataset.documents import Document
from synth.dataset.graph import Graph
from synth.dataset.keys import Tables, check_plain_column, parent_rows
from synth.dataset.nesting import (
    Lists,
    Parts,
    check_nesting,
    lists_in,
    null_flag,
    put_together,
    taken_apart,
)
from synth.dataset.positions import as_items, as_structs
from synth.dataset.tables import looked_up, taken_rows
from synth.dataset.unfolding import Unfolding, dropped_columns, row_key, specs_within
from synth.errors import InputError
from synth.parsing import arrow
from synth.parsing.schema import deserialized, plain_schema, serialized
from synth.parsing.texts import mask
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import DatabaseSpec, History, RelatedTable
from synth.spec.rules import AnyRule, Rule, UniqueRule
from synth.storage.stored import Stored

ROWS = "rows"
"""The name of a source's only table."""
PEOPLE = "people"
"""The name of the root that holds a history's fixed columns."""

Documents = Mapping[str, Mapping[str, Document]]
"""By the source's table and column."""


class JoinedRule(Stored):
    """A rule that reads an ancestor. `origins` has the table and the column of each such name."""

    rule: Rule
    origins: dict[str, tuple[str, str]]

    @classmethod
    def of(cls, rule: AnyRule, tables: Collection[str], own: Collection[str]) -> Self | None:
        """In a database, where another table's column is written TABLE.COLUMN."""
        parts = {name: name.partition(".") for name in rule.names if name not in own}
        origins = {n: (t, c) for n, (t, _, c) in parts.items() if t in tables and t not in own}
        return cls(rule=rule, origins=origins) if origins else None


class Folding(Stored):
    """`fixed` are the columns of a history that never change within a person. `lists` has the
    table and the column that each table of list items came from. `schemas` are the source's."""

    history: History | None
    fixed: list[str]
    lists: dict[str, tuple[str, str]]
    schemas: dict[str, str]
    joined_rules: dict[str, list[JoinedRule]] = {}
    """By table. The graph has only the rules that lie within one."""
    positions: dict[str, int] = {}
    """The `lists` that are learned position by position, and their lengths."""
    emptied: list[tuple[str, str]] = []
    """The lists that have no table, since too few rows have anything in them."""
    documents: dict[str, dict[str, Document]] = {}

    @classmethod
    def of(
        cls,
        spec: DatabaseSpec,
        source: Tables,
        documents: Documents | None = None,
        families: Mapping[str, np.ndarray] | None = None,
    ) -> tuple[Self, Graph]:
        """How the source unfolds, and the graph of the tables that it becomes.

        Without `families`, each row counts as a person.
        """
        about = dict(spec.tables) or {ROWS: RelatedTable(columns=spec.columns, rules=spec.rules)}
        graph = Graph(root=spec.root or ROWS, public=spec.public, tables=about)
        schemas = {name: plain_schema(source[name].schema) for name in about}
        fixed = _fixed_columns(source[ROWS], spec.history) if spec.history else []
        joined = {name: _joined_rules(spec, about[name], schemas[name], fixed) for name in about}
        for name, rules in joined.items():
            own = [rule for rule in about[name].rules if all(rule != one.rule for one in rules)]
            about[name] = about[name].model_copy(update={"rules": own})
        documents, nested = documents or {}, {}
        for name in (name for name in schemas if name not in spec.public):
            specs, schema = dict(about[name].columns), schemas[name]
            check_nesting(schema, dropped_columns(specs))
            for column in [*list_columns(schema, specs), *documents.get(name, {})]:
                within = specs_within(column, specs, schema.names)
                nested[name, column] = {one: specs.pop(one) for one in within}
            about[name] = about[name].model_copy(update={"columns": specs})
        if spec.history:
            about = _history_tables(about[ROWS], spec.history, fixed)
        unfolding = Unfolding(about, spec.protection.min_rows)
        for (name, column), specs in nested.items():
            home, document = (
                PEOPLE if column in fixed else name,
                documents.get(name, {}).get(column),
            )
            parts = parts_of(column, source[name][column], document)
            people = families[name] if families else np.arange(len(source[name]))
            unfolding.add(home, parts, specs, people)
            if document:
                unfolding.say(home, {as_written(column): ColumnSpec(role=Role.DROP)})
        return cls(
            history=spec.history,
            fixed=fixed,
            lists=unfolding.lists,
            schemas={name: serialized(schema) for name, schema in schemas.items()},
            joined_rules={name: rules for name, rules in joined.items() if rules},
            positions=unfolding.positions,
            emptied=unfolding.emptied,
            documents={name: dict(own) for name, own in documents.items()},
        ), Graph(root=PEOPLE if spec.history else graph.root, public=spec.public, tables=about)

    def source_schema(self, name: str) -> pa.Schema:
        return deserialized(self.schemas[name])

    def table_of(self, name: str, column: str) -> str:
        """The unfolded table that holds a column of the source's."""
        return PEOPLE if column in self.fixed else name

    def nested(self, name: str) -> dict[str, Document | None]:
        """The columns of a source's table that are taken apart, with the shapes of JSON ones."""
        known = {*self.lists.values(), *self.emptied}
        return {
            field.name: None
            for field in self.source_schema(name)
            if any((name, one) in known for one in lists_in(field.name, field.type))
        } | self.documents.get(name, {})

    def unfolded(self, source: Tables, graph: Graph) -> dict[str, pa.Table]:
        tables = {name: source[name].unify_dictionaries() for name in self.schemas}
        if self.history:
            whole, of = tables[ROWS], self.history.of
            codes, firsts = np.unique(arrow.codes(whole[of]), return_index=True)
            rows = np.sort(firsts[codes >= 0])
            fixed = [column for column in self.fixed if column in whole.column_names]
            tables[PEOPLE] = pa.table({c: taken_rows(whole[c], rows) for c in [of, *fixed]})
            tables[ROWS] = whole.drop_columns(fixed)
        for name in self.schemas:
            for column, document in self.nested(name).items():
                home = self.table_of(name, column)
                values, tables[home] = tables[home][column], tables[home].drop_columns(column)
                cells = {as_written(column): wrapped(values)} if document else {}
                self._place(parts_of(column, values, document) | cells, home, tables, graph)
        return tables

    def _place(self, parts: Parts, name: str, tables: dict[str, pa.Table], graph: Graph) -> None:
        """Add the parts to the table, and the items of each list to a table of their own."""
        children = {place: child for child, place in self.lists.items()}
        for column, part in parts.items():
            if not isinstance(part, Lists):
                tables[name] = _appended(tables[name], column, part)
                continue
            if child := children.get((name, column)):
                table, key = tables[name], graph.tables[name].key
                if key == [row_key(name)] and key[0] not in table.column_names:
                    tables[name] = table.append_column(key[0], pa.array(np.arange(len(table))))
                if width := self.positions.get(child):
                    structs, sizes = as_structs(part.items[column], part.sizes, width)
                    part = Lists(sizes, part.is_null, {column: structs})
                tables[child] = pa.table({c: taken_rows(tables[name][c], part.owners) for c in key})
                self._place(part.items, child, tables, graph)
            if child or (name, column) in self.emptied:
                tables[name] = _appended(tables[name], null_flag(column), pa.array(part.is_null))

    def _parts(self, name: str, rows: np.ndarray, tables: Tables, graph: Graph) -> Parts:
        """The inverse of `_place`, for some of the table's rows."""
        table = tables[name]
        parts: Parts = {c: _whole(taken_rows(table[c], rows)) for c in table.column_names}
        for column in (column for owner, column in self.emptied if owner == name):
            parts[column] = Lists(np.zeros(len(rows), int), mask(parts[null_flag(column)]), {})
        for child, column in ((k, c) for k, (owner, c) in self.lists.items() if owner == name):
            link, is_null = graph.owning[child], mask(parts[null_flag(column)])
            assert link
            places = np.full(len(table), -1)
            places[rows[~is_null]] = np.flatnonzero(~is_null)
            owners = looked_up(places, parent_rows(graph, tables, link), -1)
            kept = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
            sizes = np.bincount(owners[kept], minlength=len(rows))
            items = self._parts(child, kept, tables, graph)
            if width := self.positions.get(child):
                sizes, items = sizes * width, {column: as_items(items[column])}
            parts[column] = Lists(sizes, is_null, items)
        return parts

    def folded(self, unfolded: Tables, graph: Graph) -> dict[str, pa.Table]:
        """The tables as the source has them, less any dropped column.

        Real rows get their own JSON back, with all that its shape leaves out, for the gate to see.
        """
        tables, parts = dict(unfolded), dict[str, Parts]()
        for name in self.schemas:
            for column, document in self.nested(name).items():
                home, field = self.table_of(name, column), self.source_schema(name).field(column)
                table, rows = tables[home], len(tables[home])
                if as_written(column) in table.column_names:
                    values = unwrapped(table[as_written(column)], field.type)
                else:
                    if home not in parts:
                        parts[home] = self._parts(home, np.arange(rows), unfolded, graph)
                    values = _column_of(field, document, parts[home], rows)
                tables[home] = table.append_column(column, values)
        if self.history:
            link = graph.owning[ROWS]
            assert link
            owners = parent_rows(graph, tables, link)
            for column in set(self.fixed).intersection(tables[PEOPLE].column_names):
                values = taken_rows(tables[PEOPLE][column], owners)
                tables[ROWS] = tables[ROWS].append_column(column, values)
        return {n: _as_in(tables[n], self.source_schema(n)) for n in self.schemas if n in tables}


def list_columns(schema: pa.Schema, columns: Mapping[str, ColumnSpec]) -> list[str]:
    """Those that are, or hold, a list or a map that is to be released."""
    dropped = dropped_columns(columns)
    return [field.name for field in schema if list(lists_in(field.name, field.type, dropped))]


def parts_of(name: str, column: pa.ChunkedArray, document: Document | None) -> Parts:
    return document.read(name, column) if document else taken_apart(name, _whole(column))


def _column_of(field: pa.Field, document: Document | None, parts: Parts, rows: int) -> pa.Array:
    if document:
        return arrow.dressed(document.write(field.name, parts, rows), field.type)
    return put_together(field.name, field, parts, rows)


def as_written(column: str) -> str:
    """The name of a dropped column that keeps the cells of real JSON."""
    return f"{column} (as written)"


def wrapped(column: pa.ChunkedArray) -> pa.StructArray:
    """As the one field of a struct, in which no search for people or forms looks."""
    values = arrow.plain(column)
    return pa.StructArray.from_arrays([values], [""], mask=values.is_null())


def unwrapped(column: pa.ChunkedArray, kind: pa.DataType) -> pa.Array:
    return arrow.dressed(_whole(column).field(0), kind)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if column.num_chunks else pa.nulls(0, column.type)


def _appended(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    if name in table.column_names:
        raise InputError(f"{name!r} names both a column and a field of another. Rename one.")
    return table.append_column(name, values)


def _fixed_columns(table: pa.Table, history: History) -> list[str]:
    check_plain_column(table, history.of, "history.of")
    if history.order is not None:
        check_plain_column(table, history.order, "history.order")
    if nulls := table[history.of].null_count:
        raise InputError(
            f"history.of: {history.of!r} is null in {nulls:,} rows, which are in nobody's "
            "history. Leave them out of the source, or give each an id."
        )
    people = arrow.codes(table[history.of])
    first = np.unique(people, return_index=True)[1][people]
    others = [f for f in table.schema if f.name not in (history.of, history.order)]
    codes = {f.name: arrow.codes(table[f.name]) for f in others if arrow.is_supported(f.type)}
    return [name for name, own in codes.items() if (own == own[first]).all()]


def _joined_rules(
    spec: DatabaseSpec, about: RelatedTable, schema: pa.Schema, fixed: list[str]
) -> list[JoinedRule]:
    found = []
    for rule in about.rules:
        if spec.history and spec.history.of in rule.names:
            raise InputError(
                f"rules: {rule.describe()}: in a history, a rule cannot name {spec.history.of!r}."
            )
        personal = {name: (PEOPLE, name) for name in rule.names if name in fixed}
        if 0 < len(personal) < len(set(rule.names)):
            found.append(JoinedRule(rule=rule, origins=personal))
        elif one := JoinedRule.of(rule, spec.tables, schema.names):
            found.append(one)
    for rule in (one.rule for one in found if isinstance(one.rule, UniqueRule)):
        raise InputError(
            f"rules: {rule.describe()}: unique cannot join a row's own columns with those that are "
            "fixed for its person or its parent."
        )
    return found


def _history_tables(
    whole: RelatedTable, history: History, fixed: list[str]
) -> dict[str, RelatedTable]:
    personal = {history.of, *fixed}

    def part(is_personal: bool) -> RelatedTable:
        columns = {c: own for c, own in whole.columns.items() if (c in personal) == is_personal}
        rules = [rule for rule in whole.rules if (rule.columns[0] in personal) == is_personal]
        return RelatedTable().model_copy(update={"columns": columns, "rules": rules})

    return {
        PEOPLE: part(True).model_copy(update={"key": [history.of]}),
        ROWS: part(False).model_copy(
            update={"parents": {history.of: PEOPLE}, "order": history.order}
        ),
    }


def _as_in(table: pa.Table, source: pa.Schema) -> pa.Table:
    fields = [field for field in source if field.name in table.column_names]
    schema = plain_schema(pa.schema(fields, source.metadata))
    return pa.table([table[field.name].cast(field.type) for field in schema], schema=schema)
