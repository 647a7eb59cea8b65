"""Guess how tables hang together, from their names and values."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.keys import NULL, Tables, referenced_rows
from synth.dataset.links import MIN_AGREEMENT
from synth.dataset.tables import looked_up
from synth.errors import InputError
from synth.inference.column_names import (
    is_named_like_id,
    is_named_like_subject,
    name_words,
    names_a_list,
)
from synth.inference.personal_tables import is_named_like_people
from synth.parsing import arrow
from synth.spec.database import ForeignKey, RelatedTable, foreign_keys

MIN_MATCHED = 0.9
# Small whole numbers lie in any table's keys, so values alone must be text, and this many.
MIN_TELLING = 20
MIN_CHANGING = 0.01
_KINDS = ("type", "kind", "table", "class", "model")
_OF_TOOLS = re.compile(
    r"(?i)(.+\.)?((schema_|django_|_prisma_|knex_|__drizzle_|__diesel_schema_|_sqlx_|pg)?migrations"
    r"(_lock)?|ar_internal_metadata|alembic_version|flyway_schema_history|databasechangelog(lock)?"
    r"|__EFMigrationsHistory|SequelizeMeta|goose_db_version|doctrine_migration_versions"
    r"|synth_exports)"
)

Schema = dict[str, RelatedTable]


def tools_tables(schema: Schema) -> list[str]:
    """Where a migration tool notes what it has run. A staging database has its own rows there,
    which an export would refuse to replace, and made-up ones would have every migration run."""
    linked = {name for link in foreign_keys(schema) for name in (link.child, link.parent)}
    found = [name for name in schema if _OF_TOOLS.fullmatch(name) and name not in linked]
    return found if len(found) < len(schema) else []


def guessed_key(name: str, table: pa.Table) -> list[str]:
    """A column that is never repeated or null: the one named after the table, or the first id."""
    able = [field.name for field in table.schema if _can_be_key(field.type)]
    own = [c for c in able if _stem(c) in ("", _stem(name))]
    for column in own + [c for c in able if is_named_like_id(c) or c == table.column_names[0]]:
        if not table[column].null_count and len(_distinct(table[column])) == len(table):
            return [column]
    return []


def guessed_parents(name: str, tables: Tables, schema: Schema) -> Iterator[ForeignKey]:
    """Each column of the table whose values are another table's keys, with that table."""
    keys = {other: about.key[0] for other, about in schema.items() if len(about.key) == 1}
    for field in filter(lambda one: _can_be_key(one.type), tables[name].schema):
        column, values = field.name, _distinct(tables[name][field.name])
        is_telling = arrow.is_text(field.type) and len(values) >= MIN_TELLING
        found = [
            other
            for other, key in keys.items()
            if (other, key) != (name, column)
            and (is_telling or _is_named_after(column, other, key))
            and _matched(values, _distinct(tables[other][key])) >= MIN_MATCHED
        ]
        rivals = [*found, name] if keys.get(name) == column else found
        # Where tables share a key, it is that of the one which it is named after, or the largest.
        best = max(rivals, key=lambda t: (_stem(t) == _stem(column), len(tables[t])), default=None)
        if best in found:
            yield ForeignKey(name, (column,), best, (keys[best],))


def guessed_named_parents(name: str, tables: Tables, schema: Schema) -> Iterator[ForeignKey]:
    """Where a column such as `owner_type` names the table at which `owner_id` points."""
    table, stems = tables[name], {_stem(other): other for other in schema}
    ids = {_stem(c): c for c in table.column_names if is_named_like_id(c)}
    for field in (field for field in table.schema if arrow.is_text(field.type)):
        *stem, last = name_words(field.name) or [""]
        if last not in _KINDS or not (column := ids.get(_stem("_".join(stem)) or "?")):
            continue
        for value in sorted(_distinct(table[field.name])[: len(schema)].to_pylist()):
            parent = stems.get(_stem(value)) or stems.get(_stem(re.split(r"[:.\\]", value)[-1]))
            if parent and len(key := schema[parent].key) == 1:
                link = ForeignKey(name, (column,), parent, tuple(key), (field.name, value))
                with suppress(InputError):  # Their types may differ.
                    rows = referenced_rows(tables, link)
                    if (rows >= 0).sum() >= MIN_MATCHED * (rows != NULL).sum():
                        yield link


def guessed_root(schema: Schema, rows: Mapping[str, int]) -> str:
    """Of the tables with children: one named like people, or else not like places or products.
    Among equals, the one with the most rows below it."""
    links = foreign_keys(schema)

    def fitness(name: str) -> tuple[int, ...]:
        owned, found = set[str](), {name}
        while found := {link.child for link in links if link.parent in found} - owned - {name}:
            owned |= found
        is_many, is_people = rows[name] >= MIN_TELLING, is_named_like_people(name)
        is_subject = is_named_like_subject(f"{_stem(name)}_id") and is_many
        ranks = (is_subject, is_people and is_many, is_people, is_many)
        size = sum(rows[child] for child in owned)
        kind = [rank and bool(owned) for rank in ranks]
        return bool(rows[name]), *kind, is_people, not names_a_list(name), size, rows[name]

    return max(schema, key=fitness)


def tenants_of(people: str, schema: Schema, tables: Tables, least: int) -> str | None:
    """A table of at least so many groups of people, whose rows point only at their own group's, as
    a user's tasks are in the account's projects. Only a whole group can then be drawn."""
    links = [link for link in foreign_keys(schema) if not link.when and link.parent != link.child]
    for up in (link for link in links if link.child == people):
        groups = referenced_rows(tables, up)
        is_group = least <= len(np.unique(groups)) < MIN_MATCHED * len(groups) and min(groups) >= 0
        owned = [k for k in links if k.parent == up.parent and k.child != people and is_group]
        for own, other, down in product(links, links, owned):
            if (own.child, own.parent, other.parent) == (other.child, people, down.child):
                ours = looked_up(groups, referenced_rows(tables, own), NULL)
                theirs = looked_up(
                    referenced_rows(tables, down), referenced_rows(tables, other), NULL
                )
                is_same = (ours == theirs)[(ours >= 0) & (theirs >= 0)]
                if len(is_same) >= least and is_same.mean() >= MIN_AGREEMENT:
                    return up.parent
    return None


def guessed_order(table: pa.Table, owners: np.ndarray) -> str | None:
    """The first date or time that every row has, and that changes within an owner."""
    _, firsts, whose = np.unique(owners, return_index=True, return_inverse=True)
    for field in table.schema:
        if arrow.is_instant(field.type) and not table[field.name].null_count:
            codes = arrow.codes(table[field.name])
            if (codes != codes[firsts[whose]]).mean() > MIN_CHANGING:
                return str(field.name)
    return None


def _can_be_key(kind: pa.DataType) -> bool:
    return bool(arrow.is_text(kind) or arrow.is_uuid(kind) or arrow.whole_limit(kind))


def _distinct(column: pa.ChunkedArray) -> pa.Array:
    return arrow.storage(column).drop_null().unique()


def _matched(values: pa.Array, keys: pa.Array) -> float:
    if arrow.is_text(values.type) != arrow.is_text(keys.type):
        return 0.0
    try:
        return pc.mean(pc.is_in(values.cast(keys.type), keys)).as_py() or 0.0
    except pa.ArrowException:  # Such as fractions, beside whole keys.
        return 0.0


def _is_named_after(column: str, table: str, key: str) -> bool:
    stem = _stem(column)
    return bool(stem) and any(own and stem.endswith(own) for own in (_stem(table), _stem(key)))


def _stem(name: str) -> str:
    """`customers`, `CustomerId` and `customer_id` have one stem, and `id` has none."""
    words = name_words(name)
    words = [word for word in words if not is_named_like_id(word) or word.endswith("id")]
    stem = "".join(words).removesuffix("id")
    return stem[:-3] + "y" if stem.endswith("ies") else stem.removesuffix("s")
