"""A history and list columns are related tables in disguise: unfold them, and fold them back."""

from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.graph import Graph
from synth.dataset.keys import Tables, check_columns, check_plain_column, parent_rows
from synth.dataset.positions import as_items, as_structs, count_positions
from synth.dataset.tables import taken_rows
from synth.errors import InputError
from synth.parsing import arrow
from synth.parsing.schema import deserialized, plain_schema, serialized
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import DatabaseSpec, History, RelatedTable
from synth.spec.rules import AnyRule, Rule, UniqueRule
from synth.storage.stored import Stored

ROWS = "rows"
"""The name of a source's only table."""
PEOPLE = "people"
"""The name of the root that holds a history's fixed columns."""
_ROW = "(row)"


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

    @classmethod
    def of(cls, spec: DatabaseSpec, source: Tables) -> tuple[Self, Graph]:
        """How the source unfolds, and the graph of the tables that it becomes."""
        about = dict(spec.tables) or {ROWS: RelatedTable(columns=spec.columns, rules=spec.rules)}
        graph = Graph(root=spec.root or ROWS, public=spec.public, tables=about)
        check_columns(graph, source)
        schemas = {name: plain_schema(source[name].schema) for name in about}
        fixed = _fixed_columns(source[ROWS], spec.history) if spec.history else []
        joined = {name: _joined_rules(spec, about[name], schemas[name], fixed) for name in about}
        for name, rules in joined.items():
            own = [rule for rule in about[name].rules if all(rule != one.rule for one in rules)]
            about[name] = about[name].model_copy(update={"rules": own})
        if spec.history:
            about = _history_tables(about[ROWS], spec.history, fixed)
        lists: dict[str, tuple[str, str]] = {}
        for name, schema in schemas.items():
            if name not in spec.public:
                _add_lists(about, lists, name, schema)
        written = {n: serialized(s) for n, s in schemas.items()}
        graph = Graph(root=PEOPLE if spec.history else graph.root, public=spec.public, tables=about)
        joined = {name: rules for name, rules in joined.items() if rules}
        widths = {
            child: count_positions(source[name][column], spec.protection.min_rows)
            for child, (name, column) in lists.items()
            if name in source and not about[child].columns
        }
        positions = {child: width for child, width in widths.items() if width}
        return cls(
            history=spec.history,
            fixed=fixed,
            lists=lists,
            schemas=written,
            joined_rules=joined,
            positions=positions,
        ), graph

    def source_schema(self, name: str) -> pa.Schema:
        return deserialized(self.schemas[name])

    def unfolded(self, source: Tables, graph: Graph) -> dict[str, pa.Table]:
        tables = {name: source[name].unify_dictionaries() for name in self.schemas}
        if self.history:
            whole, of = tables[ROWS], self.history.of
            codes, firsts = np.unique(arrow.codes(whole[of]), return_index=True)
            rows = np.sort(firsts[codes >= 0])
            fixed = [column for column in self.fixed if column in whole.column_names]
            tables[PEOPLE] = pa.table({c: taken_rows(whole[c], rows) for c in [of, *fixed]})
            tables[ROWS] = whole.drop_columns(fixed)
        for child, (name, column) in self.lists.items():
            table, key = tables[name], graph.tables[name].key
            if key == [_row_key(name)] and key[0] not in table.column_names:
                table = table.append_column(key[0], pa.array(np.arange(len(table))))
            lists = table[column].combine_chunks()
            sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
            items = lists.flatten()
            if width := self.positions.get(child):
                items, sizes = as_structs(items, sizes, width)
            rows = np.repeat(np.arange(len(table)), sizes)
            keys = {part: taken_rows(table[part], rows) for part in key}
            tables[child] = pa.table(keys | {column: items})
            is_null = lists.is_null()
            tables[name] = table.drop_columns(column).append_column(_null_flag(column), is_null)
        return tables

    def folded(self, unfolded: Tables, graph: Graph) -> dict[str, pa.Table]:
        """The tables as the source has them, less any dropped column."""
        tables = dict(unfolded)
        for child, (name, column) in reversed(self.lists.items()):
            link = graph.owning[child]
            assert link
            is_null = tables[name][_null_flag(column)].fill_null(False).to_numpy()
            items, owners = tables[child][column], parent_rows(graph, tables, link)
            if width := self.positions.get(child):
                items, owners = as_items(items), np.repeat(owners, width)
            lists = _gathered(items, owners, is_null)
            tables[name] = tables[name].append_column(column, lists)
        if self.history:
            link = graph.owning[ROWS]
            assert link
            rows = parent_rows(graph, tables, link)
            for column in set(self.fixed).intersection(tables[PEOPLE].column_names):
                values = taken_rows(tables[PEOPLE][column], rows)
                tables[ROWS] = tables[ROWS].append_column(column, values)
        return {n: _as_in(tables[n], self.source_schema(n)) for n in self.schemas if n in tables}


def list_columns(schema: pa.Schema, columns: Mapping[str, ColumnSpec]) -> list[str]:
    """Those that are to be released."""
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    lists = [field.name for field in schema if any(test(field.type) for test in tests)]
    return [name for name in lists if columns.get(name, ColumnSpec()).role != Role.DROP]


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


def _add_lists(
    about: dict[str, RelatedTable], lists: dict[str, tuple[str, str]], name: str, schema: pa.Schema
) -> None:
    for column in list_columns(schema, about[name].columns):
        child, key = f"{name}.{column}", about[name].key or [_row_key(name)]
        others = dict(about[name].columns)
        own = {column: others.pop(column)} if column in others else {}
        about[name] = about[name].model_copy(update={"key": key, "columns": others})
        about[child] = RelatedTable(parents={", ".join(key): name}, columns=own)
        lists[child] = name, column
        _add_lists(about, lists, child, pa.schema({column: schema.field(column).type.value_type}))


def _gathered(items: pa.ChunkedArray, owners: np.ndarray, is_null: np.ndarray) -> pa.Array:
    rows = np.argsort(owners, kind="stable")
    rows = rows[owners[rows] >= 0]
    rows = rows[~is_null[owners[rows]]]
    offsets = np.searchsorted(owners[rows], np.arange(len(is_null) + 1))
    values = taken_rows(items, rows).combine_chunks()
    return pa.LargeListArray.from_arrays(offsets, values, mask=pa.array(is_null))


def _as_in(table: pa.Table, source: pa.Schema) -> pa.Table:
    fields = [field for field in source if field.name in table.column_names]
    schema = plain_schema(pa.schema(fields, source.metadata))
    return pa.table([_cast(table[field.name], field.type) for field in schema], schema=schema)


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """Arrow cannot cast a null list to a fixed size. One that was drawn short becomes null too."""
    if not pa.types.is_fixed_size_list(kind):
        return column.cast(kind)
    fits = pc.list_value_length(column).fill_null(-1).to_numpy() == kind.list_size
    return taken_rows(column.filter(fits).cast(kind), np.where(fits, np.cumsum(fits) - 1, -1))


def _row_key(table: str) -> str:
    return f"{table} {_ROW}"


def _null_flag(column: str) -> str:
    return f"{column} (is null)"
