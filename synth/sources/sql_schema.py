"""What a SQL database declares about its tables. It has no comments, triggers or grants.

A default or a CHECK can hold real values, so this is kept only with the private artifacts.
Types and expressions are SQL text in the source's dialect. A table is named as a spec names it:
`name` in the default schema, and `schema.name` in any other.
"""

import hashlib
import re
from typing import Literal, Self

from synth.errors import InputError
from synth.storage.location import Location
from synth.storage.stored import Stored

SQLGLOT_DIALECTS = {
    "postgresql": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
    "duckdb": "duckdb",
}


class Check(Stored):
    name: str | None = None
    sql: str


class DeclaredColumn(Stored):
    name: str
    type: str
    """As CREATE TABLE takes it. It may name an enum or a domain, and is empty if none is given."""
    base_type: str
    """The same, with each domain replaced by what it is based on."""
    nullable: bool = True
    default: str | None = None
    identity: Literal["always", "by default"] | None = None
    """Whether the database numbers new rows: an identity, a `nextval` or an AUTO_INCREMENT."""
    sequence: str | None = None
    """The sequence that its default calls, as that writes it."""
    generated: str | None = None
    """The expression of a generated column."""
    is_stored: bool = True
    length: int | None = None
    """The most characters, or bytes, in a value."""
    values: list[str] | None = None
    """An enum's labels in their order, also where the column is an array of them."""
    ignores_case: bool = False
    """Whether `a` and `A` are one value to a unique index."""
    has_infinity: bool = False
    """Some of its dates are infinite. They were read as the first and last moment of the years
    1 to 9999."""
    domain_checks: list[Check] = []
    """Those of its domain and of that one's bases, in which VALUE stands for the column."""


class ForeignKey(Stored):
    name: str | None = None
    columns: list[str]
    parent: str
    parent_columns: list[str]
    """The parent's key, or other columns that are unique there."""
    on_delete: str | None = None
    on_update: str | None = None
    deferrable: bool = False
    initially: str | None = None


class Index(Stored):
    name: str | None = None
    columns: list[str | None]
    """None in the place of an expression."""
    expressions: list[str] = []
    """Each place as SQL, if any of them is more than a column."""
    unique: bool = False
    is_constraint: bool = False
    """It was declared as UNIQUE (...), and not by CREATE INDEX."""
    where: str | None = None
    nulls_distinct: bool = True
    method: str | None = None
    """Such as gin or FULLTEXT; None for a B-tree."""


class Excluded(Stored):
    """No two rows that meet `where` compare true in all the `terms`: SQL, and its operator."""

    terms: list[tuple[str, str]]
    where: str | None = None


class DeclaredTable(Stored):
    namespace: str | None = None
    """Its schema, unless that is the default one."""
    name: str
    columns: list[DeclaredColumn]
    key: list[str] = []
    foreign_keys: list[ForeignKey] = []
    indexes: list[Index] = []
    checks: list[Check] = []
    inherits: list[str] = []
    """The tables that it inherits from. `columns` has their columns too."""
    partition_bounds: str | None = None
    """What a row must meet to have a partition."""
    exclusions: list[str] = []
    """The names of its EXCLUDE constraints."""
    excluded: dict[str, Excluded] = {}
    """What each of them says."""

    def column(self, name: str) -> DeclaredColumn:
        return next(column for column in self.columns if column.name == name)

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name

    @property
    def json_columns(self) -> list[str]:
        """Text that must be JSON, which is how MariaDB and SQLite declare that type."""
        checks = {re.sub(r'[`" ]', "", check.sql.lower()) for check in self.checks}
        return [own.name for own in self.columns if f"json_valid({own.name.lower()})" in checks]

    @property
    def unique_sets(self) -> list[list[str]]:
        """The key, and the other sets of plain columns that no two rows share."""
        whole = [i for i in self.indexes if i.unique and not i.where and None not in i.columns]
        return [own for own in (self.key, *([c for c in i.columns if c] for i in whole)) if own]


class Domain(Stored):
    type: str
    nullable: bool = True
    default: str | None = None
    checks: list[Check] = []


class DeclaredSchema(Stored):
    version: Literal[1] = 1
    dialect: str
    """SQLAlchemy's name for it, with `mariadb` for a MariaDB server."""
    tables: dict[str, DeclaredTable]
    enums: dict[str, list[str]] = {}
    """PostgreSQL's, which the tables use, by their names as SQL writes them."""
    domains: dict[str, Domain] = {}
    """Likewise, each after the one that it is based on."""

    def digest(self) -> str:
        described = self.model_dump_json(
            include={"tables", "enums", "domains"}, exclude_defaults=True
        )
        return hashlib.sha256(described.encode()).hexdigest()

    def save(self, file: Location) -> None:
        file.write(self.model_dump_json(indent=1))

    @classmethod
    def load(cls, file: Location) -> Self:
        try:
            return cls.model_validate_json(file.read())
        except ValueError:  # Its message would quote the file.
            raise InputError(f"{file} is damaged, or from a later prefect-synth.") from None
