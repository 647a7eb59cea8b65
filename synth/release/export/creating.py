"""Create the tables that a database lacks, and the foreign keys between them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from synth.release.export.cells import is_binary
from synth.release.export.database import Database, Link, Place, parents_first
from synth.release.export.definition import Definition
from synth.release.export.outgoing import Outgoing
from synth.sources.sql_schema import DeclaredSchema, ForeignKey


class _Reference(NamedTuple):
    child: Definition
    key: ForeignKey
    parent: Definition

    @property
    def link(self) -> Link:
        child, parent = self.child.table.place, self.parent.table.place
        return Link(child, self.key.columns, parent, self.key.parent_columns)


def create(
    database: Database,
    tables: Mapping[str, Outgoing],
    missing: Sequence[Place],
    declared: DeclaredSchema | None,
) -> list[str]:
    """Gives the statements that are quicker once the rows are in, and must then be run."""
    dialect = declared.dialect if declared else ""
    definitions = {name: Definition(database, table, dialect) for name, table in tables.items()}
    is_native = any(own.is_native for own in definitions.values())
    database.prepare({place.schema for place in missing}, declared if is_native else None)
    references = _possible(database, list(_references(definitions, missing)), missing)
    for child, key, parent in references:
        parent.referred.append(key.parent_columns)
        pairs = zip(key.columns, key.parent_columns, strict=True)
        child.parents |= {own: (parent, theirs) for own, theirs in pairs}
    by_place = {own.table.place: own for own in definitions.values()}
    later, last = [], []
    for group in parents_first(missing, [own.link for own in references]):
        for place in group:
            definition = by_place[place]
            links = [_clause(database, own) for own in references if own.child is definition]
            if database.adds_links_later:
                statements, indexes = definition.statements(place, definition.accepted(), [])
                later += indexes
                last += [f"ALTER TABLE {database.name(place)} ADD {link}" for link in links]
            else:
                statements, indexes = definition.statements(place, definition.accepted(), links)
                statements += indexes
            for sql in statements:
                database.run(sql)
    return later + last


def add_columns(database: Database, table: Outgoing, names: Sequence[str]) -> None:
    """Without their constraints, since the table still has its old rows."""
    definition = Definition(database, table, "")
    for name in names:
        column = f"{definition.listed([name])} {definition.type_of(name)}"
        database.run(f"ALTER TABLE {database.name(table.place)} ADD COLUMN {column}")


def _references(
    definitions: Mapping[str, Definition], missing: Sequence[Place]
) -> Iterator[_Reference]:
    """Those among the release's tables that its rows keep. A spec may have left one out."""
    named = {own.table.declared.full_name: own for own in definitions.values()} | {**definitions}
    for child in (own for own in definitions.values() if own.table.place in missing):
        for key in child.table.declared.foreign_keys:
            if parent := named.get(key.parent):
                unique = map(set, parent.table.declared.unique_sets)
                if set(key.parent_columns) not in unique and not child.is_native:
                    child.warn(_described(key), "what it points at is not declared unique")
                elif _holds(child.table, key, parent.table):
                    yield _Reference(child, key, parent)
                else:
                    child.warn(_described(key), "the release's rows do not keep it")


def _holds(child: Outgoing, key: ForeignKey, parent: Outgoing) -> bool:
    def cells(table: Outgoing, columns: list[str]) -> pa.Table:
        names = [str(number) for number in range(len(columns))]
        texts = pa.schema((name, pa.large_binary()) for name in names)
        batches = (
            pa.record_batch([_comparable(own) for own in batch.columns], names)
            for batch in table.batches(columns)
        )
        return pa.Table.from_batches(batches, texts)

    if not set(key.parent_columns) <= set(parent.schema.names):
        return False
    if not set(key.columns) <= set(child.schema.names):
        return True
    pointing = cells(child, key.columns).drop_null()
    keys = cells(parent, key.parent_columns)
    return not len(pointing.join(keys, keys.column_names, join_type="left anti"))


def _comparable(cells: pa.Array) -> pa.Array:
    """A key and a foreign key may differ in their types."""
    is_bytes = is_binary(cells.type)
    return (cells if is_bytes else cells.cast(pa.large_string())).cast(pa.large_binary())


def _possible(
    database: Database, references: list[_Reference], missing: Sequence[Place]
) -> list[_Reference]:
    if database.has_full_links:
        return references
    groups, kept = parents_first(missing, [own.link for own in references]), []
    for own in references:
        child, _, parent, _ = own.link
        if child.schema != parent.schema or any({child, parent} <= {*group} for group in groups):
            own.child.warn(
                _described(own.key), "this database has none in a cycle or across schemas"
            )
        else:
            kept.append(own)
    return kept


def _clause(database: Database, reference: _Reference) -> str:
    child, key, parent = reference
    sql = f"{child.named(key.name)}FOREIGN KEY ({child.listed(key.columns)}) "
    sql += f"REFERENCES {database.name(parent.table.place)} ({parent.listed(key.parent_columns)})"
    for event, action in [("DELETE", key.on_delete), ("UPDATE", key.on_update)]:
        # Setting a column that may not be null can only fail, and MySQL refuses to declare it.
        is_required = not all(child.columns[name].nullable for name in key.columns)
        fails = not child.is_native and is_required and action == "SET NULL"
        sql += f" ON {event} {action}" if action and database.has_full_links and not fails else ""
    if key.deferrable and child.is_native:
        sql += f" DEFERRABLE INITIALLY {key.initially or 'IMMEDIATE'}"
    return sql


def _described(key: ForeignKey) -> str:
    return f"the foreign key from {', '.join(key.columns)} to {key.parent!r}"
