"""Guess how tables hang together, from their names and values."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.keys import Tables
from synth.inference.column_names import (
    NameHint,
    is_named_like_id,
    name_hint,
    name_words,
    names_a_list,
)
from synth.parsing import arrow
from synth.spec.database import RelatedTable, foreign_columns, parents_first

MIN_MATCHED = 0.9
# Small whole numbers lie in any table's keys, so values alone must be text, and this many.
MIN_TELLING = 20

Schema = dict[str, RelatedTable]


def guessed_key(name: str, table: pa.Table) -> list[str]:
    """A column that is never repeated or null: the one named after the table, or the first id."""
    able = [field.name for field in table.schema if _can_be_key(field.type)]
    own = [c for c in able if _stem(c) in ("", _stem(name))]
    for column in own + [c for c in able if is_named_like_id(c) or c == table.column_names[0]]:
        if not table[column].null_count and len(_distinct(table[column])) == len(table):
            return [column]
    return []


def guessed_parents(name: str, tables: Tables, schema: Schema) -> Iterator[tuple[str, str]]:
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
            yield column, best


def with_link(schema: Schema, name: str, column: str, parent: str) -> Schema:
    """Unchanged if the link would close a cycle, or share a column with another."""
    taken = [foreign_columns(own, schema[to].key) for own, to in schema[name].parents.items()]
    taken.append(schema[name].key * (parent == name))
    if set(foreign_columns(column, schema[parent].key)) & {c for own in taken for c in own}:
        return schema
    parents = schema[name].parents | {column: parent}
    linked = schema | {name: schema[name].model_copy(update={"parents": parents})}
    with suppress(ValueError):
        parents_first(linked)
        return linked
    return schema


def guessed_root(schema: Schema, rows: Mapping[str, int]) -> str:
    """Of the tables with children: one named like people, or else not like places or products.
    Among equals, the one with the most rows below it."""
    below: dict[str, set[str]] = {name: set() for name in schema}
    for name in reversed(parents_first(schema)):
        for parent in set(schema[name].parents.values()) - {name}:
            below[parent] |= {name, *below[name]}

    def fitness(name: str) -> tuple[bool, bool, bool, int, int]:
        says, owned = name_hint(f"{_stem(name)}_id"), below[name]
        size = sum(rows[child] for child in owned)
        is_many = rows[name] >= MIN_TELLING and bool(owned)
        return is_many, says == NameHint.PERSON, not names_a_list(name), size, rows[name]

    return max(schema, key=fitness)


def guessed_order(table: pa.Table, owners: np.ndarray) -> str | None:
    """The first date or time that every row has, and that changes within an owner."""
    _, firsts, whose = np.unique(owners, return_index=True, return_inverse=True)
    for field in table.schema:
        if arrow.is_instant(field.type) and not table[field.name].null_count:
            codes = arrow.codes(table[field.name])
            if (codes != codes[firsts[whose]]).any():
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
