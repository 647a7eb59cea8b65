"""Which of a source's columns are JSON that is to be learned field by field."""

from collections.abc import Iterator

from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.inference.forms.finding import is_json
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import DEFAULT_MODEL, DatabaseSpec


def json_columns(tables: Tables, spec: DatabaseSpec) -> Iterator[tuple[str, str]]:
    """Each one's table and name. With epsilon or another model there are none."""
    if spec.protection.epsilon or spec.model != DEFAULT_MODEL:
        return
    for name in spec.tables or [ROWS]:
        about = spec.tables.get(name, spec)
        if name in spec.public or name not in tables:
            continue
        ruled = {column for rule in about.rules for column in rule.names}
        taken = ruled | _identifying_columns(spec, name)
        for field, column in zip(tables[name].schema, tables[name].columns, strict=True):
            own = about.columns.get(field.name, ColumnSpec())
            is_open = own.role == Role.JSON or not (own.role or own.fake or own.public)
            if is_open and field.name not in taken and is_json(field, column, own):
                yield name, field.name


def _identifying_columns(spec: DatabaseSpec, table: str) -> set[str | None]:
    named: set[str | None] = {*spec.protection.person_columns}
    if spec.history:
        named |= {spec.history.of, spec.history.order}
    if about := spec.tables.get(table):
        foreign = (name.strip() for written in about.parents for name in written.split(","))
        named |= {*about.key, about.order, *about.parents, *foreign}
    return named
