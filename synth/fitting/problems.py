"""All that is wrong with a database's spec or keys, told at once and by table."""

from collections.abc import Iterator
from contextlib import contextmanager

from synth.constraints.rules import named_columns
from synth.dataset.folding import ROWS, JoinedRule
from synth.dataset.keys import Tables, check_plain_column, key_checks, shared_codes
from synth.errors import InputError, SourceInvalidError, SynthError
from synth.inference.personal_tables import unfit_to_copy
from synth.sources.source import check_names
from synth.spec.base import suggestion
from synth.spec.database import DatabaseSpec, all_at_once, foreign_keys


class Problems:
    def __init__(self) -> None:
        self.errors: list[SynthError] = []

    @contextmanager
    def of(self, table: str = ROWS) -> Iterator[None]:
        """Note an expected failure under its table's name, and go on."""
        try:
            yield
        except (InputError, SourceInvalidError) as error:
            self.errors.append(error if table == ROWS else type(error)(f"{table}: {error}"))

    def check(self) -> None:
        """A bad spec comes before a bad source, as it may be the cause."""
        if self.errors:
            is_input = any(isinstance(error, InputError) for error in self.errors)
            kind = InputError if is_input else SourceInvalidError
            raise kind(all_at_once([str(error) for error in self.errors]))


def check_database(spec: DatabaseSpec, tables: Tables) -> None:
    """Raise for what the names, the types and the keys show."""
    problems = Problems()
    for name in spec.tables:
        with problems.of():
            if name not in tables:
                raise InputError(f"tables: the source has no {name!r}; {suggestion(name, tables)}")
        with problems.of(name):
            check_names(tables[name].column_names if name in tables else ["column"])
    problems.check()
    _check_key_columns(spec, tables, problems)
    if not problems.errors:
        _check_keys(spec, tables, problems)
    for name in spec.tables:
        _check_named_columns(spec, tables, name, problems)
        with problems.of(name):
            if name in spec.public:
                _check_public(spec, tables, name)
            elif name == spec.root and not len(tables[name]):
                raise InputError("it is the root, and has no rows. Choose another root.")
    problems.check()


def linked_columns(spec: DatabaseSpec, name: str) -> set[str]:
    """The table's key and its foreign keys."""
    links = [link for link in foreign_keys(spec.tables) if link.child == name]
    return {*spec.tables[name].key, *(column for link in links for column in link.columns)}


def _check_key_columns(spec: DatabaseSpec, tables: Tables, problems: Problems) -> None:
    for name, about in spec.tables.items():
        for column in about.key:
            with problems.of():
                check_plain_column(tables[name], column, f"tables.{name}.key")
    for link in foreign_keys(spec.tables):
        with problems.of():
            for column in (*link.columns, *(link.when or ())[:1]):
                check_plain_column(tables[link.child], column, f"tables.{link.child}.parents")
            for column in link.keys:
                check_plain_column(tables[link.parent], column, f"tables.{link.parent}.key")
            shared_codes(tables, link, zip(link.columns, link.keys, strict=True))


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


def _check_named_columns(spec: DatabaseSpec, tables: Tables, name: str, problems: Problems) -> None:
    """A name with a dot may be a field's, which is known only once the forms are."""
    about, names = spec.tables[name], tables[name].column_names
    with problems.of():
        if about.order:
            check_plain_column(tables[name], about.order, f"tables.{name}.order")
    for column in about.columns:
        with problems.of(name):
            if column not in names and "." not in column:
                raise InputError(
                    f"columns: the table has no {column!r}; {suggestion(column, names)}"
                )
    for rule in about.rules:
        with problems.of(name):
            if not JoinedRule.of(rule, spec.tables, names) and "." not in "".join(rule.names):
                named_columns(rule, names)


def _check_public(spec: DatabaseSpec, tables: Tables, name: str) -> None:
    said = {c for c, own in spec.tables[name].columns.items() if own.public or own.role or own.fake}
    copied = tables[name].select([c for c in tables[name].column_names if c not in said])
    if found := unfit_to_copy(copied, linked_columns(spec, name)):
        listed = ", ".join(f"{column!r} ({why})" for column, why in found.items())
        raise InputError(
            f"it is listed as public, and holds personal data: {listed}. Take it out of `public`. "
            "Or under its `columns`, make each one up, drop it, or mark it {public: true}."
        )
