"""The keys that make a source a database, or one table a history."""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from synth.spec.base import Section, suggestion
from synth.spec.columns import ColumnSpec
from synth.spec.fitting import FitSpec
from synth.spec.release import checked_name
from synth.spec.rules import Rule

DEFAULT_MODEL = FitSpec.model_fields["model"].default
MAX_TABLES = 100


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names or []


Names = Annotated[list[str], BeforeValidator(_listed)]


class ChosenParent(Section):
    """For a foreign key whose table is named in another column."""

    by: str
    """That column."""
    tables: dict[str, str] = Field(min_length=1)
    """The table that each of its values stands for."""

    @field_validator("tables", mode="before")
    @classmethod
    def _as_typed(cls, tables: Any) -> Any:
        return {str(k): v for k, v in tables.items()} if isinstance(tables, dict) else tables


class ForeignKey(NamedTuple):
    """`columns` of `child` hold the `keys` of a row of `parent`. With `when`, that is so only in
    the rows in which that column has that value."""

    child: str
    columns: tuple[str, ...]
    parent: str
    keys: tuple[str, ...]
    when: tuple[str, str] | None = None

    def __str__(self) -> str:
        return f"{self.child}.{'+'.join(self.columns)}"


class RelatedTable(Section):
    key: Names = []
    """The column, or the columns together, that name a row."""
    parents: dict[str, str | list[str] | ChosenParent] = {}
    """The table that each foreign key points at, as TABLE for its key or as TABLE(COLUMN) for
    another unique column. Write a composite one as `a, b`."""
    order: str | None = None
    """The number or time that never falls among the rows of one parent."""
    columns: dict[str, ColumnSpec] = {}
    rules: list[Rule] = []


class History(Section):
    of: str
    """The column that tells whose row it is."""
    order: str | None = None
    """The number or time that never falls among one person's rows. Without it, the file's
    order is theirs."""

    @model_validator(mode="after")
    def _two_columns(self) -> Self:
        if self.of == self.order:
            raise ValueError("of and order must be two columns")
        return self


class DatabaseSpec(FitSpec):
    root: str | None = None
    """The table with one row a person: the unit of protection and of the holdout."""
    public: Names = []
    """Tables that are no secret, and are copied as they are."""
    tables: dict[str, RelatedTable] = Field(default={}, max_length=MAX_TABLES)
    history: History | None = None
    max_children: int = Field(default=1000, ge=1, le=10_000)
    """The most rows of one table that are learned for one parent. Later ones are cut."""
    max_orphans: float = Field(default=0.01, ge=0, lt=1)
    """The share of a table's rows whose foreign key may point at nothing."""

    @property
    def is_related(self) -> bool:
        return bool(self.tables or self.history)

    @field_validator("tables")
    @classmethod
    def _folder_names(cls, tables: dict[str, RelatedTable]) -> dict[str, RelatedTable]:
        if len({checked_name(name).casefold() for name in tables}) < len(tables):
            raise ValueError("two names differ only in case, so they cannot both be folders")
        return tables

    @model_validator(mode="after")
    def _sound_schema(self) -> Self:
        if self.is_related:
            check_default_model(self)
        if self.tables or self.root or self.public:
            self._check_names()
            for name, table in self.tables.items():
                self._check_table(name, table)
            parents_first(self.tables)
        return self

    def _check_names(self) -> None:
        if not self.tables or not self.root:
            raise ValueError("a database needs both root and tables; `synth init` drafts them")
        for key, name in [("root", self.root), *(("public", name) for name in self.public)]:
            if name not in self.tables:
                raise ValueError(f"{key}: no table {name!r}; {suggestion(name, self.tables)}")
        if self.root in self.public:
            raise ValueError(f"public: {self.root!r} is the root, which cannot be public")
        if self.history:
            raise ValueError("history is for one table; in a database, give a table an order")
        if self.columns or self.rules:
            raise ValueError("in a database, columns and rules go under their table")

    def _check_table(self, name: str, table: RelatedTable) -> None:
        at, used = f"tables.{name}", []
        if name in self.public and (table.columns or table.rules):
            raise ValueError(f"{at}: a public table is copied whole; it takes no columns or rules")
        for written, parent in table.parents.items():
            if parent not in self.tables:
                hint = suggestion(parent, self.tables)
                raise ValueError(f"{at}.parents: no table {parent!r}; {hint}")
            if not (key := self.tables[parent].key):
                raise ValueError(f"{at}.parents: {parent!r} needs a key to be a parent")
            if len(columns := foreign_columns(written, key)) != len(key):
                raise ValueError(f"{at}.parents: {parent!r} has a key of {len(key)} columns")
            if name in self.public and parent not in self.public:
                raise ValueError(f"{at}: it is public, and would give away the keys of {parent!r}")
            if parent == name and name not in self.public and set(columns) & set(key):
                raise ValueError(f"{at}.parents: a link to its own table cannot use a key column")
            used += columns
        if name not in self.public and len(set(used)) < len(used):
            twice = max(used, key=used.count)
            raise ValueError(f"{at}.parents: {twice!r} is in two foreign keys; keep it in one")
        ruled = [column for rule in table.rules for column in rule.columns]
        if named := [column for column in (*table.columns, *ruled, table.order) if column in used]:
            raise ValueError(
                f"{at}: {named[0]!r} is a foreign key, so it takes no role, rule or order. "
                "To keep it unique beside other columns, list them all as the key"
            )


def check_default_model(spec: FitSpec, what: str = "a database or a history") -> None:
    """Raise a ValueError for what only works on one flat table."""
    if spec.protection.epsilon is not None:
        raise ValueError(f"protection.epsilon is for one flat table, not for {what}")
    if spec.model != DEFAULT_MODEL:
        raise ValueError(f"model: only {DEFAULT_MODEL} can learn {what}, not {spec.model}")


def foreign_columns(written: str, parent_key: list[str]) -> list[str]:
    return [written] if len(parent_key) == 1 else [name.strip() for name in written.split(",")]


def parents_first(tables: dict[str, RelatedTable]) -> list[str]:
    """The names, each after its parents. A table may refer to itself."""
    graph = {name: [p for p in t.parents.values() if p != name] for name, t in tables.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " -> ".join(reversed(error.args[1]))
        raise ValueError(f"tables: the parents form a cycle, {cycle}. Leave one out") from None


def foreign_keys(tables: Mapping[str, RelatedTable]) -> list[ForeignKey]:
    return [link for name in tables for link in _foreign_keys_of(name, tables)]


def _foreign_keys_of(name: str, tables: Mapping[str, RelatedTable]) -> Iterator[ForeignKey]:
    for written, given in tables[name].parents.items():
        targets: list[tuple[str, tuple[str, str] | None]]
        if isinstance(given, ChosenParent):
            targets = [(target, (given.by, value)) for value, target in given.tables.items()]
        else:
            targets = [(target, None) for target in _listed(given)]
        for target, when in targets:
            named = re.fullmatch(r"(.+?) ?\((.+)\)", target)
            parent = named[1] if named and target not in tables else target
            key = tables[parent].key if parent in tables else []
            if named and parent != target:
                key = [column.strip() for column in named[2].split(",")]
            yield ForeignKey(name, tuple(foreign_columns(written, key)), parent, tuple(key), when)
