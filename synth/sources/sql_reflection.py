"""Read a database's `DeclaredSchema` through SQLAlchemy's inspector."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from synth.errors import InputError
from synth.sources.sql_postgres import Inheritance, Types
from synth.sources.sql_schema import (
    Check,
    DeclaredColumn,
    DeclaredSchema,
    DeclaredTable,
    ForeignKey,
    Index,
)
from synth.sources.sql_statements import written_columns, written_index
from synth.spec.base import suggestion

Place = tuple[str | None, str]
"""A table's schema, or None for the default one, and its name there."""

_SEQUENCE = re.compile(r"""(?i)nextval\('?(.+?)'?(::regclass)?\)""")
_LENGTH = re.compile(
    r"(?i)(?:n?(?:var)?char(?:acter)?(?: varying)?|(?:var)?binary) ?\((\d+)\)(?!\[)"
)
_CHECKS = """
    SELECT constraint_name, check_clause FROM information_schema.check_constraints
    WHERE constraint_schema = coalesce(:schema, database()) AND table_name = :name ORDER BY 1
"""
_STATEMENTS = """
    SELECT name, sql FROM sqlite_master
    WHERE type = :kind AND tbl_name = :name COLLATE NOCASE AND sql IS NOT NULL ORDER BY name
"""


def reflect(connection: sa.Connection, names: Sequence[str] | None = None) -> DeclaredSchema:
    """The named tables or views; by default, the tables of every schema that can be read.

    A table stands for its partitions, and for the tables that inherit from it and add no column.
    """
    with warnings.catch_warnings():  # Of types and indexes that are read here in another way.
        warnings.simplefilter("ignore", sa.exc.SAWarning)
        return _Reflection(connection, names).schema()


def column_types(connection: sa.Connection, table: DeclaredTable) -> dict[str, sa.types.TypeEngine]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sa.exc.SAWarning)
        columns = sa.inspect(connection).get_columns(table.name, table.namespace)
    return {column["name"]: column["type"] for column in columns}


class _Reflection:
    def __init__(self, connection: sa.Connection, names: Sequence[str] | None) -> None:
        self.connection, self.inspector = connection, sa.inspect(connection)
        is_mariadb = getattr(connection.dialect, "is_mariadb", False)
        self.dialect = "mariadb" if is_mariadb else connection.dialect.name
        self.inheritance, self.types = Inheritance(connection), Types(connection)
        self.known = {self._name(place): place for place in self._places()}
        if names is None:
            names = [name for name in self.known if self.inheritance.whole(name) == name]
        self.places = {name: self._place(name) for name in names}
        self.listed = {self._name(place): name for name, place in self.places.items()}

    def schema(self) -> DeclaredSchema:
        tables = {name: self._table(place) for name, place in self.places.items()}
        return DeclaredSchema(
            dialect=self.dialect, tables=tables, enums=self.types.enums, domains=self.types.domains
        )

    def _places(self) -> Iterator[Place]:
        """In MySQL another schema is another application's database, so it must be named."""
        schemas: list[str | None] = [None]
        if self.dialect in ("postgresql", "duckdb"):
            unlisted = (self.inspector.default_schema_name, "information_schema")
            schemas += [one for one in self.inspector.get_schema_names() if one not in unlisted]
        for schema in schemas:
            for name in sorted(self.inspector.get_table_names(schema)):
                relation = self.inheritance.relations.get(self._name((schema, name)))
                if not relation or relation.is_offered:
                    yield schema, name

    def _name(self, place: Place) -> str:
        is_default = place[0] in (None, self.inspector.default_schema_name)
        return place[1] if is_default else f"{place[0]}.{place[1]}"

    def _place(self, name: str) -> Place:
        schema, _, rest = name.partition(".")
        if name in self.known:
            return self.known[name]
        if self.inspector.has_table(name):
            return None, name
        if schema in self.inspector.get_schema_names() and self.inspector.has_table(rest, schema):
            return schema, rest
        hint = suggestion(name, [*self.known, *self.inspector.get_view_names()])
        raise InputError(f"{self.connection.engine.url} has no table {name!r}; {hint}")

    def _asked(self, method: Callable[..., Any], place: Place) -> Any:
        try:
            return method(place[1], place[0])
        except NotImplementedError:
            return []

    def _table(self, place: Place) -> DeclaredTable:
        name, inspector = self._name(place), self.inspector
        relation = self.inheritance.relations.get(name)
        typed = self.types.of_table(relation.oid) if relation else {}
        for _, sql in self._written("table", place):
            typed = written_columns(sql, "sqlite")
        key = self._asked(inspector.get_pk_constraint, place)["constrained_columns"]
        columns = [
            self._column(own, key, self._typed(own["type"]) | typed.get(own["name"], {}))
            for own in self._asked(inspector.get_columns, place)
        ]
        excluded = (relation and relation.exclusions) or {}
        return DeclaredTable(
            namespace=None if name == place[1] else place[0],
            name=place[1],
            columns=columns,
            key=key,
            foreign_keys=self._foreign_keys(place),
            indexes=[*self._unique_constraints(place), *self._indexes(place)],
            checks=self._checks(place),
            inherits=self.inheritance.above(name),
            partition_bounds=self.inheritance.bounds(name),
            exclusions=list(excluded),
            excluded=excluded,
        )

    def _checks(self, place: Place) -> list[Check]:
        if self.dialect == "mariadb":  # The inspector misses those that stand beside a column.
            rows = self.connection.execute(sa.text(_CHECKS), {"schema": place[0], "name": place[1]})
            return [Check(name=name, sql=sql) for name, sql in rows]
        found = self._asked(self.inspector.get_check_constraints, place)
        return [Check(name=own["name"], sql=own["sqltext"]) for own in found]

    def _written(self, kind: str, place: Place) -> list[tuple[str, str]]:
        """SQLite's CREATE statements for a table or its indexes, each with its name."""
        if self.dialect != "sqlite":
            return []
        rows = self.connection.execute(sa.text(_STATEMENTS), {"kind": kind, "name": place[1]})
        return [(name, sql) for name, sql in rows]

    def _typed(self, kind: sa.types.TypeEngine) -> dict[str, Any]:
        is_in_catalog = self.dialect in ("postgresql", "duckdb")
        is_unknown = is_in_catalog or isinstance(kind, sa.types.NullType)
        written = "" if is_unknown else kind.compile(self.connection.dialect)
        collation = getattr(kind, "collation", None) or ""
        # MySQL's collations ignore case unless they say otherwise.
        is_folded = self.dialect in ("mysql", "mariadb") and not collation.endswith(("_bin", "_cs"))
        return {
            "type": written,
            "base_type": written,
            "values": getattr(kind, "enums", None),
            "ignores_case": isinstance(kind, sa.String) and is_folded,
        }

    def _column(self, own: Mapping[str, Any], key: list[str], typed: dict) -> DeclaredColumn:
        computed, default = own.get("computed") or {}, own.get("default")
        sequence = _SEQUENCE.fullmatch(default or "")
        length = _LENGTH.match(typed["base_type"])
        is_rowid = self.dialect == "sqlite" and [key, typed["type"]] == [[own["name"]], "INTEGER"]
        is_numbered = (
            sequence or is_rowid or own.get("identity") or own.get("autoincrement") is True
        )
        identity = "always" if own.get("identity", {}).get("always") else "by default"
        fields = {
            "name": own["name"],
            "nullable": own["nullable"] and own["name"] not in key,
            "default": default,
            "identity": identity if is_numbered else None,
            "sequence": sequence and sequence[1],
            "generated": computed.get("sqltext"),
            "is_stored": not computed or bool(computed.get("persisted")),
            "length": length and int(length[1]),
        }
        if typed["base_type"].endswith("citext"):
            typed |= {"ignores_case": True}
        return DeclaredColumn.model_validate(fields | typed | own.get("declared", {}))

    def _foreign_keys(self, place: Place) -> list[ForeignKey]:
        """Also those of its partitions, where older schemas have to declare them."""
        name, found = self._name(place), dict[tuple, ForeignKey]()
        parts = [n for n in self.known if n != name and self.inheritance.whole(n) == name]
        for part in [place, *(self.known[own] for own in parts)]:
            for own in self._asked(self.inspector.get_foreign_keys, part):
                link = self._foreign_key(self._name(part), own)
                found.setdefault((*link.columns, link.parent, *link.parent_columns), link)
        return list(found.values())

    def _foreign_key(self, child: str, own: Mapping[str, Any]) -> ForeignKey:
        options, referred = own["options"], own["referred_columns"]
        parent = self._name((own["referred_schema"], own["referred_table"]))
        parent = self.inheritance.parent(child, own["name"]) or parent
        if self.dialect == "sqlite":  # It keeps names as REFERENCES spelt them, in any case.
            parent = next((n for n in self.known if n.lower() == parent.lower()), parent)
            if parent in self.known:
                spelt = {c["name"].lower(): c["name"] for c in self.inspector.get_columns(parent)}
                referred = [spelt.get(column.lower(), column) for column in referred]
                referred = (
                    referred or self.inspector.get_pk_constraint(parent)["constrained_columns"]
                )
        parent = self.inheritance.reader(parent, self.listed) or self.inheritance.whole(parent)
        return ForeignKey(
            name=own["name"],
            columns=own["constrained_columns"],
            parent=self.listed.get(parent, parent),
            parent_columns=referred,
            on_delete=options.get("ondelete"),
            on_update=options.get("onupdate"),
            deferrable=bool(options.get("deferrable")),
            initially=options.get("initially"),
        )

    def _unique_constraints(self, place: Place) -> Iterator[Index]:
        if self.dialect == "sqlite":  # The inspector's own pattern misses some spellings.
            listed = "SELECT name FROM pragma_index_list(:name) WHERE origin = 'u' ORDER BY name"
            columns = sa.text("SELECT name FROM pragma_index_info(:name) ORDER BY seqno")
            for name in self.connection.scalars(sa.text(listed), {"name": place[1]}).all():
                names = self.connection.scalars(columns, {"name": name}).all()
                yield Index(columns=list(names), unique=True, is_constraint=True)
            return
        for own in self._asked(self.inspector.get_unique_constraints, place):
            if not own.get("duplicates_index"):
                yield _index(own | {"unique": True}).model_copy(update={"is_constraint": True})

    def _indexes(self, place: Place) -> list[Index]:
        if self.dialect == "sqlite":  # The inspector leaves out those with an expression.
            names = [own["name"] for own in self._asked(self.inspector.get_columns, place)]
            found = [written_index(*own, "sqlite", names) for own in self._written("index", place)]
        else:
            found = self._asked(self.inspector.get_indexes, place)
        return [_index(own) for own in found if not own.get("duplicates_constraint")]


def _index(own: Mapping[str, Any]) -> Index:
    options = {key.partition("_")[2]: one for key, one in own.get("dialect_options", {}).items()}
    return Index(
        name=own["name"],
        columns=own["column_names"],
        expressions=own.get("expressions", []),
        unique=bool(own["unique"]),
        where=None if options.get("where") is None else str(options["where"]),
        nulls_distinct=not options.get("nulls_not_distinct"),
        method=options.get("using") or options.get("prefix"),
    )
