"""One table's CREATE statements, as close to the source's as the database allows."""

import logging
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from synth.release.export.column_types import column_type
from synth.release.export.database import Database, Place
from synth.release.export.outgoing import Outgoing
from synth.release.export.translating import translated
from synth.sources.sql_schema import SQLGLOT_DIALECTS, DeclaredColumn, Index

log = logging.getLogger("synth.release")
_TRIAL = "synth_export_trial"
_INDEX_CHARACTERS = 760
"""What an index of MySQL has room for, at four bytes each."""

Wanted = Callable[[str], bool]
"""Whether to write the part of a table that has this description."""


class Definition:
    def __init__(self, database: Database, table: Outgoing, dialect: str) -> None:
        self.database, self.table, self.dialect = database, table, dialect
        self.is_native = SQLGLOT_DIALECTS.get(dialect) == SQLGLOT_DIALECTS[database.dialect]
        self.kinds = {field.name: field.type for field in table.schema}
        self.columns = {column.name: column for column in table.declared.columns}
        for field in table.schema:
            untyped = DeclaredColumn(
                name=field.name, type="", base_type="", nullable=field.nullable
            )
            self.columns.setdefault(field.name, untyped)
        self.key = table.declared.key if set(table.declared.key) <= set(self.kinds) else []
        self.referred: list[Sequence[str]] = []
        """The sets of columns that foreign keys point at."""
        self.parents: dict[str, tuple[Definition, str]] = {}
        """What each column of a foreign key points at."""
        self.untranslated = {f"the exclusion {name}" for name in table.declared.exclusions}

    def accepted(self) -> Wanted:
        """All the parts that the database takes. One may call a function that it does not have."""
        trial, asked = self.table.place, dict[str, None]()
        if not self.database.has_transactional_ddl:  # Others would see it come and go.
            trial = trial._replace(name=_TRIAL)

        def accepts(wanted: Wanted) -> bool:
            first, indexes = self.statements(trial, wanted, [])
            return self.database.accepts(trial, first + indexes)

        is_whole = accepts(lambda part: asked.setdefault(part) is None)
        kept = set(asked) if is_whole else set()
        for part in asked:
            if not is_whole and accepts({*kept, part}.__contains__):
                kept.add(part)
        for part in sorted(self.untranslated | set(asked) - kept):
            self.warn(part, "this database cannot express it")
        return kept.__contains__

    def warn(self, part: str, reason: str) -> None:
        log.warning("%s is created without %s: %s.", self.table.place, part, reason)

    def statements(
        self, place: Place, wanted: Wanted, links: list[str]
    ) -> tuple[list[str], list[str]]:
        """Those that create the table, and those that create its indexes."""
        database, first, parts = self.database, [], []
        for column in self.columns.values():
            kind = column.type if self._keeps_type(column, wanted) else self.type_of(column.name)
            before, value = self._value(place, column, wanted)
            # A column that the release leaves out is still there for the application, but empty.
            is_filled = column.name in self.kinds or value
            is_required = is_filled and not column.nullable and not column.generated
            first += before
            words = (self._quote(column.name), kind, "NOT NULL" if is_required else "", value)
            parts.append(" ".join(filter(None, words)))
        if self.key:
            parts.append(f"PRIMARY KEY ({self.listed(self.key)})")
        parts += self._checks(wanted)
        indexes: list[str] = []
        for number, index in enumerate(self.table.declared.indexes, 1):
            if sql := self._index(place, index, number, wanted):
                (indexes if sql.startswith("CREATE") else parts).append(sql)
        body = f"({', '.join(parts + links)}){database.table_options}"
        return [*first, f"CREATE TABLE {database.name(place)} {body}"], indexes

    def type_of(self, name: str, seen: tuple["Definition", ...] = ()) -> str:
        """A foreign key has its parent's, since some databases insist on that."""
        if name in self.parents and self not in seen:
            parent, column = self.parents[name]
            return parent.type_of(column, (*seen, self))
        sets = [self.key, *self.referred, *(i.columns for i in self.table.declared.indexes)]
        widest = max((len(own) for own in sets if name in own), default=0)
        room = min(_INDEX_CHARACTERS // widest, 255) if widest else None
        kind = self.kinds.get(name, pa.string())
        return column_type(kind, self.columns[name], self.database.types, room)

    def _keeps_type(self, column: DeclaredColumn, wanted: Wanted) -> bool:
        return self.is_native and wanted(f"the source's type of {column.name!r}")

    def _value(self, place: Place, column: DeclaredColumn, wanted: Wanted) -> tuple[list[str], str]:
        """The clause that gives the column a value in a new row, after any statements it needs."""
        name, database = column.name, self.database
        is_whole = pa.types.is_integer(self.kinds.get(name, pa.int64()))
        is_own_key = not self.dialect and self.key == [name] and name not in self.parents
        if (column.identity or is_own_key) and is_whole and wanted(f"the numbering of {name!r}"):
            return database.numbering(place, name, column.identity == "always")
        if sql := self._expression(column.generated, f"the formula of {name!r}", wanted):
            is_stored = column.is_stored or database.dialect == "postgresql"
            storage = "STORED" if is_stored and database.dialect != "duckdb" else "VIRTUAL"
            return [], f"GENERATED ALWAYS AS ({sql}) {storage}"
        if sql := self._expression(column.default, f"the default of {name!r}", wanted):
            # MySQL's may end in ON UPDATE.
            is_bare = self.is_native and database.dialect == "mysql"
            return [], f"DEFAULT {sql}" if is_bare else f"DEFAULT ({sql})"
        return [], ""

    def _checks(self, wanted: Wanted) -> Iterator[str]:
        for number, check in enumerate(self.table.declared.checks, 1):
            if sql := self._expression(check.sql, f"the CHECK {check.name or number}", wanted):
                yield f"{self.named(check.name)}CHECK ({sql})"
        for column in [] if self.is_native else self.columns.values():
            name = column.name
            if column.values and not pa.types.is_nested(self.kinds.get(name, pa.string())):
                labels = ", ".join(map(self.database.literal, column.values))
                yield f"CHECK ({self._quote(name)} IN ({labels}))"
            for number, check in enumerate(column.domain_checks, 1):
                part = f"the CHECK {check.name or number} of {name!r}"
                if sql := self._expression(check.sql, part, wanted, name):
                    yield f"CHECK ({sql})"

    def _index(self, place: Place, index: Index, number: int, wanted: Wanted) -> str | None:
        database, part = self.database, f"the index {index.name or number}"
        if index.method and not self.is_native:
            self.untranslated.add(part)
            return None
        places = [self._expression(sql, part, wanted) for sql in index.expressions]
        where = self._expression(index.where, part, wanted)
        if None in places or (index.where and not where) or not wanted(part):
            return None
        columns = ", ".join(filter(None, places)) or self.listed([c for c in index.columns if c])
        nulls = "" if index.nulls_distinct or not self.is_native else " NULLS NOT DISTINCT"
        is_referred = index.unique and any(set(index.columns) == set(own) for own in self.referred)
        if index.is_constraint or (is_referred and not where and not database.adds_links_later):
            return f"{self.named(index.name)}UNIQUE{nulls} ({columns})"
        # MySQL's names are unique only within their table.
        name = index.name if self.is_native else None
        name = name or f"{database.shortened(self.table.place.name)[:40]}_index_{number}"
        is_kind = index.method and database.dialect == "mysql"
        kind = "UNIQUE" if index.unique else index.method if is_kind else ""
        using = f" USING {index.method}" if index.method and not is_kind else ""
        what = (
            f"{database.name(place)}{using} ({columns}){nulls}{f' WHERE {where}' if where else ''}"
        )
        return f"CREATE {kind} INDEX {self._quote(name)} ON {what}"

    def _expression(
        self, sql: str | None, part: str, wanted: Wanted, value: str | None = None
    ) -> str | None:
        if sql is None:
            return None
        if not self.is_native:
            sql = translated(sql, self.dialect, self.database.dialect, self.columns, value)
        if sql is None:
            self.untranslated.add(part)
        return sql if sql and wanted(part) else None

    def named(self, name: str | None) -> str:
        return f"CONSTRAINT {self._quote(name)} " if name and self.is_native else ""

    def _quote(self, name: str) -> str:
        return self.database.quote(self.database.shortened(name))

    def listed(self, names: Sequence[str]) -> str:
        return ", ".join(map(self._quote, names))
