"""What an export asks of a database, with the answers that most dialects share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa

from synth.errors import SynthError
from synth.sources.sql_schema import DeclaredSchema

_SCHEMAS = "SELECT nspname FROM pg_catalog.pg_namespace"  # DuckDB has PostgreSQL's catalog too.


class ExportError(SynthError):
    """An export was refused or failed, and the database has the rows that it had."""


class Place(NamedTuple):
    schema: str
    name: str

    def __str__(self) -> str:
        return repr(self.name)


class Column(NamedTuple):
    type: str
    """As the catalog writes it, in lower case, and with a domain's base in its place."""
    is_generated: bool = False
    has_default: bool = False


class Link(NamedTuple):
    """A foreign key."""

    child: Place
    columns: Sequence[str]
    parent: Place
    parent_columns: Sequence[str]


@dataclass
class Existing:
    """A table that the database has."""

    place: Place
    identity: str
    """What changes, as far as the database tells, if the table is dropped and made again."""
    columns: dict[str, Column] = field(default_factory=dict)
    partitions: list[Place] = field(default_factory=list)
    heirs: list[Place] = field(default_factory=list)
    """The tables that inherit from it, at any depth."""
    stamp: str = ""
    """Where a new table can get the old one's identity: what it cannot get, though a table that
    stayed may lose it."""


class Load(NamedTuple):
    """Rows on their way into a table, under its own names for the columns."""

    table: Existing
    columns: list[str]
    batches: Iterator[pa.RecordBatch]
    is_all_new: bool
    """Whether this transaction created every table of the export."""


class Database(ABC):
    """One connection, on which nothing is visible to others before `commit`."""

    dialect: ClassVar[str]
    types: ClassVar[Mapping[str, str]]
    """The SQL type for each of the kinds in `column_types`."""
    driver_error: ClassVar[type[Exception]]
    text_type: ClassVar[str] = "TEXT"
    """What any value can be cast to, to be compared."""
    has_schemas: ClassVar[bool] = False
    has_infinite_dates: ClassVar[bool] = False
    has_transactional_ddl: ClassVar[bool] = True
    checks_links: ClassVar[bool] = True
    """Whether foreign keys are enforced during the load. If not, they are checked after it."""
    adds_links_later: ClassVar[bool] = False
    has_full_links: ClassVar[bool] = True
    """Whether foreign keys may form cycles, cross schemas and have actions."""
    max_name_bytes: ClassVar[int | None] = None
    table_options: ClassVar[str] = ""

    def __init__(self, connection: Any, schema: str | None) -> None:
        self.connection = connection
        self.schema = schema or self.default_schema()

    def run(self, sql: str, *values: Any) -> list[tuple]:
        cursor = self.connection.cursor()
        cursor.execute(sql, *([values] if values else []))
        return list(cursor.fetchall()) if cursor.description else []

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def listed(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.quote, names))

    def name(self, place: Place) -> str:
        own = self.quote(place.name)
        return f"{self.quote(place.schema)}.{own}" if self.has_schemas else own

    def only(self, place: Place) -> str:
        """The table in a FROM clause, without those that inherit from it."""
        return self.name(place)

    def shortened(self, name: str) -> str:
        return name.encode()[: self.max_name_bytes].decode(errors="ignore")

    def has_rows(self, place: Place, where: str = "1 = 1") -> bool:
        return bool(self.run(f"SELECT 1 FROM {self.only(place)} own WHERE {where} LIMIT 1"))

    def attempt(self, statements: Sequence[str], keep: bool = True) -> bool:
        """Run them all or none, and say which. Without `keep`, undo them either way."""
        self.run("SAVEPOINT attempt")
        try:
            for sql in statements:
                self.run(sql)
            has_run = True
        except self.driver_error:
            has_run = False
        if not (has_run and keep):
            self.run("ROLLBACK TO attempt")
        self.run("RELEASE attempt")
        return has_run

    def accepts(self, place: Place, statements: Sequence[str]) -> bool:
        """Whether these statements, which create a table at `place`, would run."""
        return self.attempt(statements, keep=False)

    def prepare(self, schemas: Iterable[str], declared: DeclaredSchema | None) -> None:
        """Create the schemas, and the named types that tables of this dialect will use."""
        if self.has_schemas:  # IF NOT EXISTS would still ask for the right to create one.
            known = {row[0] for row in self.run(_SCHEMAS)}
            for schema in set(schemas) - known:
                self.run(f"CREATE SCHEMA IF NOT EXISTS {self.quote(schema)}")

    def drop(self, places: Sequence[Place], declared: DeclaredSchema | None) -> bool:
        """Drop the tables, which come children first. False if something else depends on them."""
        for place in places:
            self.run(f"DROP TABLE {self.name(place)}")
        return True

    def numbering(self, place: Place, column: str, always: bool) -> tuple[list[str], str]:
        """What makes a column number new rows: statements to run first, and its clause."""
        return [], ""

    def lock(self, tables: Sequence[Existing]) -> None:  # noqa: B027
        """Keep other writers out until the commit, if `begin` did not."""

    def hold_triggers(self, tables: Sequence[Existing], loads: Sequence[Load]) -> list[str]:
        """Keep the user's triggers from changing rows. Gives the statements that restore them."""
        return []

    def empty(self, tables: Sequence[Existing], links: Sequence[Link]) -> None:
        for table in tables:
            self.run(f"DELETE FROM {self.name(table.place)}")

    def order(self, places: Sequence[Place], links: Sequence[Link]) -> list[list[Place]]:
        """The groups to load, of which only a cycle of foreign keys has several tables."""
        return parents_first(places, links if self.checks_links else [])

    def load_group(self, loads: Sequence[Load]) -> None:
        for load in loads:
            self.load(load)

    def finish(self, tables: Sequence[Existing]) -> None:  # noqa: B027
        """Move the tables' sequences past their keys, unless inserting does that."""

    def stamp(self, tables: Sequence[Existing]) -> None:  # noqa: B027
        """Give the tables the stamps that they will have after the commit."""

    def commit(self) -> None:
        self.run("COMMIT")

    @abstractmethod
    def default_schema(self) -> str: ...

    @abstractmethod
    def begin(self) -> None:
        """Wait for other exports, and start the transaction."""

    @abstractmethod
    def tables(self) -> dict[Place, Existing]: ...

    @abstractmethod
    def links(self) -> list[Link]: ...

    @abstractmethod
    def load(self, load: Load) -> None: ...

    @classmethod
    @abstractmethod
    def explained(cls, error: Any) -> str:
        """A driver's error in words that quote neither a cell nor a statement."""

    @classmethod
    @abstractmethod
    def is_outage(cls, error: Any) -> bool:
        """Whether another try may go better."""


def grouped_links(rows: Iterable[Sequence[Any]]) -> list[Link]:
    """From a row for each column: the key's name, child, column, parent and parent's column."""
    links: dict[tuple, Link] = {}
    for name, child, column, parent, parent_column in rows:
        own = links.get((name, child), Link(child, (), parent, ()))
        columns, parent_columns = (*own.columns, column), (*own.parent_columns, parent_column)
        links[name, child] = Link(child, columns, parent, parent_columns)
    return list(links.values())


def parents_first(places: Sequence[Place], links: Iterable[Link]) -> list[list[Place]]:
    """The tables in groups: those of one cycle together, and each after the ones it points at."""
    above = {place: {place} for place in places}
    for link in links:
        if link.child in above and link.parent in above:
            above[link.child].add(link.parent)
    for middle in places:
        for place in places:
            if middle in above[place]:
                above[place] |= above[middle]
    groups: dict[frozenset[Place], list[Place]] = {}
    for place in sorted(places, key=lambda place: len(above[place])):
        groups.setdefault(frozenset(above[place]), []).append(place)
    return list(groups.values())
