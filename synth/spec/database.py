"""The keys that make a source a database, or one table a history."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from synth.spec.base import Section, suggestion
from synth.spec.columns import ColumnSpec
from synth.spec.fitting import FitSpec
from synth.spec.gate import MIN_ROWS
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
    """Tables that are no secret, and are copied but for what their `columns` make up or drop."""
    tables: dict[str, RelatedTable] = Field(default={}, max_length=MAX_TABLES)
    history: History | None = None
    max_children: int = Field(default=1000, ge=1, le=10_000)
    """The most rows of one table that are learned for one parent. Later ones are cut."""
    max_orphans: float = Field(default=0.01, ge=0, lt=1)
    """The share of a table's rows whose foreign key may point at nothing."""
    min_people: int = Field(default=MIN_ROWS, ge=1)
    """A database's private table is learned if its rows are those of this many people. Any other
    keeps its size, and is made up."""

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
            links = foreign_keys(self.tables)
            problems = [one for link in links for one in self._link_problems(link)]
            problems += [one for name in self.tables for one in self._table_problems(name, links)]
            if problems:
                raise ValueError(all_at_once(problems))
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

    def _link_problems(self, link: ForeignKey) -> Iterator[str]:
        at, parent = f"tables.{link.child}.parents", link.parent
        if parent not in self.tables:
            yield f"{at}: no table {parent!r}; {suggestion(parent, self.tables)}"
        elif not link.keys:
            yield f"{at}: {parent!r} needs a key to be a parent; or write {parent}(COLUMN)"
        elif len(link.columns) != len(link.keys):
            yield f"{at}: {parent!r} has a key of {len(link.keys)} columns"
        elif link.child in self.public and parent not in self.public:
            yield f"tables.{link.child}: it is public, and would give away the keys of {parent!r}"

    def _table_problems(self, name: str, links: list[ForeignKey]) -> Iterator[str]:
        at, table = f"tables.{name}", self.tables[name]
        used = {column for link in links if link.child == name for column in link.columns}
        ruled = [column for rule in table.rules for column in rule.columns]
        for column in dict.fromkeys([*table.columns, *ruled, table.order]):
            if column in used:
                yield (
                    f"{at}: {column!r} is a foreign key, so it takes no role, rule or order. "
                    "To keep it unique beside other columns, list them all as the key"
                )
        if name not in self.public:
            return
        if table.rules:
            yield f"{at}: a public table is copied, so it takes no rules"
        for column, own in table.columns.items():
            if own.role and own.role.is_modelled and not own.public:
                yield f"{at}: a public table is not learned, so {column!r} cannot be {own.role}"


def all_at_once(problems: list[str]) -> str:
    """One message for all of them, so that nobody has to run again to learn of the next."""
    problems = list(dict.fromkeys(problems))
    lines = [f"{len(problems)} problems:", *(f"- {one}" for one in problems)]
    return problems[0] if len(problems) == 1 else "\n".join(lines)


def check_default_model(spec: FitSpec, what: str = "a database or a history") -> None:
    """Raise a ValueError for what only works on one flat table."""
    if spec.protection.epsilon is not None:
        raise ValueError(f"protection.epsilon is for one flat table, not for {what}")
    if spec.model != DEFAULT_MODEL:
        raise ValueError(f"model: only {DEFAULT_MODEL} can learn {what}, not {spec.model}")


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
            columns = [written] if len(key) == 1 else [one.strip() for one in written.split(",")]
            yield ForeignKey(name, tuple(columns), parent, tuple(key), when)


def written_parents(
    links: Iterable[ForeignKey], tables: Mapping[str, RelatedTable]
) -> dict[str, str | list[str] | ChosenParent]:
    """One table's `parents`, as a spec writes them."""
    by_columns: dict[str, dict[ForeignKey, str]] = {}
    for link in links:
        is_key = list(link.keys) == tables[link.parent].key
        target = link.parent if is_key else f"{link.parent}({', '.join(link.keys)})"
        by_columns.setdefault(", ".join(link.columns), {})[link] = target
    parents: dict[str, str | list[str] | ChosenParent] = {}
    for written, own in by_columns.items():
        if chosen := {link.when: target for link, target in own.items() if link.when}:
            values = {value: target for (_, value), target in chosen.items()}
            parents[written] = ChosenParent(by=next(iter(chosen))[0], tables=values)
        else:
            parents[written] = [*own.values()] if len(own) > 1 else own.popitem()[1]
    return parents
