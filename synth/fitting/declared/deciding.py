"""Add what a SQL source declares to a run's decisions."""

import logging

import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.roles import Treatment
from synth.constraints.declared.kinds import Declared
from synth.dataset.keys import Tables, repeats
from synth.fitting.decisions import DatasetDecisions
from synth.inference.column_checks import suits
from synth.parsing import arrow
from synth.parsing.schema import empty_table
from synth.sources.sql_schema import DeclaredSchema
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.database import DatabaseSpec, foreign_keys

# Unique numbers or days that fill more of their range than this would run out, were they learned.
MAX_DENSITY = 0.25

log = logging.getLogger(__name__)


def with_declared(
    decisions: DatasetDecisions, schema: DeclaredSchema | None, tables: Tables
) -> DatasetDecisions:
    """It logs what cannot be kept. Under epsilon, no real row has a say."""
    if not schema or not schema.tables:
        return decisions
    spec, declared, decided, notices = decisions.spec, {}, dict(decisions.tables), []
    for name in schema.tables:
        own = declared[name] = _read(schema, spec, name, tables[name])
        notices += [not_kept_notice(spec, name, words) for words in own.not_kept]
        if name in decided and not spec.protection.epsilon:
            order, treatments = decisions.graph.tables[name].order, decided[name].treatments
            made_up = {one.name for one in treatments if one.fake}
            treatments = [
                one if one.name == order else _suited(one, own, tables[name], made_up)
                for one in treatments
            ]
            decided[name] = decided[name].model_copy(update={"treatments": treatments})
    for notice in notices:
        log.warning("%s", notice)
    update = {"declared": declared, "tables": decided, "notices": decisions.notices + notices}
    return decisions.model_copy(update=update)


def _read(schema: DeclaredSchema, spec: DatabaseSpec, name: str, real: pa.Table) -> Declared:
    from synth.fitting.declared.reading import read_declared  # sqlglot is slow to import.

    chosen = spec.tables.get(name, spec).columns
    dropped = [c for c in real.column_names if chosen.get(c, ColumnSpec()).role == Role.DROP]
    real = (empty_table(real.schema) if spec.protection.epsilon else real).drop_columns(dropped)
    linked = [c for link in foreign_keys(spec.tables) if link.child == name for c in link.columns]
    fixed = [*fixed_columns(spec, name), *linked]
    return read_declared(schema.tables[name], schema.dialect, real, fixed)


def not_kept_notice(spec: DatabaseSpec, name: str, words: str) -> str:
    return f"{name}: " * bool(spec.tables) + f"The schema declares what is not kept: {words}."


def fixed_columns(spec: DatabaseSpec, name: str) -> list[str]:
    """Those on which other rows rely, and that so cannot be changed once they are written."""
    links = foreign_keys(spec.tables)
    own = [key for link in links if link.parent == name for key in link.keys]
    own += [
        c for one in links if one.child == name and one.when for c in (*one.columns, one.when[0])
    ]
    linked = [column for link in links if link.child == name for column in link.columns]
    own += [column for column in linked if linked.count(column) > 1]
    return own + ([spec.history.of] if spec.history else [])


def _suited(one: Treatment, declared: Declared, real: pa.Table, made_up: set[str]) -> Treatment:
    """A guessed role gives way where it could not keep the schema."""
    if one.is_chosen or one.is_public or one.role == Role.DROP or one.name not in real.column_names:
        return one
    column, suited = real[one.name], suits(real.field(one.name).type)
    is_unique = any(own.columns == [one.name] for own in declared.uniques)
    can_be_key = suited[Role.KEY] or column.type == pa.date32()
    if is_unique and can_be_key and _needs_fresh_values(one, column):
        role, fake, reason = Role.KEY, one.fake or Fake.CODE, "the schema says that it is unique"
    elif one.fake == Fake.CODE and one.name in declared.spellings and not is_unique:
        role, fake, reason = Role.TEXT, Fake.BLANK, "a made-up code would not be of its type"
    elif not one.fake and suited[Role.TEXT] and made_up & set(declared.sources([one.name])):
        role, fake, reason = Role.TEXT, Fake.BLANK, "it is generated from made-up columns"
    else:
        return one
    return Treatment(name=one.name, role=role, fake=fake, reason=reason, describes=one.describes)


def _needs_fresh_values(one: Treatment, column: pa.ChunkedArray) -> bool:
    held = len(column) - column.null_count
    if one.role == Role.KEY or not held or repeats(arrow.codes(column)).any():
        return False
    if one.fake or arrow.is_text(column.type):
        return not one.fake or one.fake.can_be_unique
    if not (pa.types.is_integer(column.type) or column.type == pa.date32()):
        return False
    whole = column.cast(pa.int32()) if column.type == pa.date32() else column
    low, high = (end.as_py() for end in pc.min_max(whole).values())
    return bool(held > MAX_DENSITY * (high - low + 1))
