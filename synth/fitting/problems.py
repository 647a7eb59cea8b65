"""All that is wrong with a database's spec or keys, told at once and by table."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from synth.constraints.rules import named_columns
from synth.dataset.folding import ROWS, JoinedRule
from synth.dataset.keys import Tables, check_plain_column, key_checks, shared_codes
from synth.dataset.links import with_parents
from synth.dataset.unfolding import covers
from synth.errors import InputError, SourceInvalidError, SynthError
from synth.fitting.public_tables import check_public
from synth.fitting.rules import tolerated_rows
from synth.inference.column_checks import check_choice
from synth.inference.forms import find_forms, kept_as_written, typed_specs
from synth.parsing import arrow
from synth.sources.source import check_names
from synth.spec.base import suggestion
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import DatabaseSpec, all_at_once, foreign_keys
from synth.spec.rules import AnyRule


class Problems:
    def __init__(self) -> None:
        self.errors: list[SynthError] = []
        self.broken_rules: list[str] = []
        """They are told beside any error. Alone, they are left to a later stage, which knows the
        rows that are learned from."""

    @contextmanager
    def of(self, table: str = ROWS) -> Iterator[None]:
        """Note an expected failure under its table's name, and go on."""
        try:
            yield
        except (InputError, SourceInvalidError) as error:
            self.errors.append(error if table == ROWS else type(error)(f"{table}: {error}"))

    @property
    def is_bad_input(self) -> bool:
        return any(isinstance(error, InputError) for error in self.errors)

    def check(self) -> None:
        """A bad spec comes before a bad source, as it may be the cause."""
        if self.errors:
            kind = InputError if self.is_bad_input else SourceInvalidError
            raise kind(all_at_once([*map(str, self.errors), *self.broken_rules]))


def database_problems(spec: DatabaseSpec, tables: Tables) -> Problems:
    """What the names, the types, the keys and the rules show. No problem hides one elsewhere."""
    problems, sound = Problems(), {}
    for name in spec.tables:
        with problems.of():
            if name not in tables:
                raise InputError(f"tables: the source has no {name!r}; {suggestion(name, tables)}")
            with problems.of(name):
                check_names(tables[name].column_names)
                sound[name] = tables[name]
    _check_keys(_with_sound_keys(spec, sound, problems), sound, problems)
    for name, table in sound.items():
        _check_named_columns(spec, table, name, problems)
        with problems.of(name):
            if name in spec.public:
                check_public(spec, tables, name)
            elif len(table):
                _check_typed(spec, table, name, problems)
            elif name == spec.root:
                raise InputError("it is the root, and has no rows. Choose another root.")
    if len(sound) == len(spec.tables):
        with problems.of():
            _check_target(spec, sound)
    return problems


def _with_sound_keys(spec: DatabaseSpec, tables: Tables, problems: Problems) -> DatabaseSpec:
    """The spec, less the keys and the links that cannot be checked."""
    keyed, links = {}, []
    for name in tables:
        keyed[name] = spec.tables[name].model_copy(update={"key": []})
        with problems.of():
            for column in spec.tables[name].key:
                check_plain_column(tables[name], column, f"tables.{name}.key")
            keyed[name] = spec.tables[name]
    for link in (k for k in foreign_keys(spec.tables) if {k.child, k.parent} <= tables.keys()):
        with problems.of():
            for column in (*link.columns, *(link.when or ())[:1]):
                check_plain_column(tables[link.child], column, f"tables.{link.child}.parents")
            for column in link.keys:
                check_plain_column(tables[link.parent], column, f"tables.{link.parent}.key")
            shared_codes(tables, link, zip(link.columns, link.keys, strict=True))
            links.append(link)
    return spec.model_copy(update={"tables": with_parents(keyed, links)})


def _check_keys(spec: DatabaseSpec, tables: Tables, problems: Problems) -> None:
    for _, words, is_broken, tolerance in key_checks(spec, tables, spec.max_orphans):
        if is_broken.sum() > tolerance * len(is_broken):
            remedy = f"max_orphans allows {100 * tolerance:g}%" if tolerance else "none may"
            problems.errors.append(
                SourceInvalidError(
                    f"Expected that {words}, but {is_broken.sum():,} of {len(is_broken):,} rows "
                    f"break that, and {remedy}."
                )
            )


def _check_named_columns(
    spec: DatabaseSpec, table: pa.Table, name: str, problems: Problems
) -> None:
    """A name with a dot may be a field's, which is known only once the forms are."""
    about, names = spec.tables[name], table.column_names
    with problems.of():
        if about.order:
            check_plain_column(table, about.order, f"tables.{name}.order")
    for column, own in about.columns.items():
        with problems.of(name):
            if column not in names and "." not in column:
                raise InputError(
                    f"columns: the table has no {column!r}; {suggestion(column, names)}"
                )
            if own.role == Role.DROP and column in (*about.key, about.order):
                raise InputError(f"{column!r} is a key or an order, so it cannot be {own.role}.")
    for rule in about.rules:
        with problems.of(name):
            if not JoinedRule.of(rule, spec.tables, names) and "." not in "".join(rule.names):
                named_columns(rule, names)


def _check_typed(spec: DatabaseSpec, table: pa.Table, name: str, problems: Problems) -> None:
    """The roles, the order and the rules of the columns that hold plain values."""
    about, links = spec.tables[name], foreign_keys(spec.tables)
    foreign = {column for link in links if link.child == name for column in link.columns}
    plain = [f.name for f in table.schema if arrow.is_supported(f.type) and f.name not in foreign]
    said = {column: own for column, own in about.columns.items() if column in plain}
    keep = kept_as_written(spec.model_copy(update={"rules": about.rules}))
    keep |= {column for column in about.key[-1:] if column not in said}
    forms = find_forms(table.select(plain), said, spec.protection.min_rows, keep, is_quiet=True)
    typed = forms.read(table.select(plain))
    for column, own in typed_specs(forms, said).items():
        with problems.of(name):
            check_choice(typed.field(column), own)
    for rule in (rule for rule in about.rules if set(rule.names) <= set(typed.column_names)):
        with problems.of(name):
            problems.broken_rules += [f"{name}: {words}" for words in _breaks(rule, typed)]
    if about.order and about.order in plain and about.order not in about.key:
        kind, own = typed[about.order].type, said.get(about.order, ColumnSpec())
        if own.role != Role.DROP and not (arrow.is_number(kind) or arrow.is_time(kind)):
            raise InputError(f"the order {about.order!r} must be a number or a time.")


def _breaks(rule: AnyRule, table: pa.Table) -> list[str]:
    try:
        tolerated_rows(rule, table, warn=False)
    except SourceInvalidError as error:
        return [str(error)]
    return []


def _check_target(spec: DatabaseSpec, tables: Tables) -> None:
    """Only that it names a column, or a field of one."""
    names = [f"{name}.{column}" for name, own in tables.items() for column in own.column_names]
    bare = [column for own in tables.values() for column in own.column_names]
    if spec.target and not any(covers(name, spec.target) for name in (*names, *bare)):
        raise InputError(
            f"target: no column is named {spec.target!r}; {suggestion(spec.target, names)}"
        )
