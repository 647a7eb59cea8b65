"""A nested column as plain columns and lists of rows, and back. A map is a list of its entries."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.keys import repeats
from synth.dataset.map_keys import entry_names, numbered, unnumbered
from synth.dataset.tables import taken_rows
from synth.errors import InputError
from synth.parsing import arrow
from synth.parsing.texts import mask
from synth.sources.source import MAX_COLUMNS

MAX_DEPTH = 32
"""Of structs, lists, maps, and the objects and arrays of JSON, inside one another."""
_LISTS = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list, pa.types.is_map)


class Lists(NamedTuple):
    """One list a row. `items` has the items of them all, in turn."""

    sizes: np.ndarray
    is_null: np.ndarray
    items: "Parts"

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


Parts = dict[str, pa.Array | Lists]
"""The field `b` of `a` is named `a.b`. The items of the list `a` are named `a` too."""


def null_flag(name: str) -> str:
    return f"{name} (is null)"


def check_nesting(schema: pa.Schema, dropped: Collection[str]) -> None:
    """Each field, at any depth, is learned as a column, and counts as one."""
    fields, count = [(field.name, field.type) for field in schema], 0
    for _ in range(MAX_DEPTH + 1):
        fields = [(name, kind) for name, kind in fields if name not in dropped]
        count += sum(not kind.num_fields for _, kind in fields)
        fields = [inner for name, kind in fields for inner in _inner_fields(name, kind)]
    if fields:
        raise InputError(f"A column is nested more than {MAX_DEPTH} levels deep. Drop it.")
    if count > MAX_COLUMNS:
        raise InputError(
            f"With the fields of nested ones, the table has {count:,} columns, and the limit is "
            f"{MAX_COLUMNS:,}. Give some the role drop."
        )


def _inner_fields(name: str, kind: pa.DataType) -> list[tuple[str, pa.DataType]]:
    if pa.types.is_map(kind):
        return list(zip(entry_names(name), (kind.key_type, kind.item_type), strict=True))
    fields = map(kind.field, range(kind.num_fields))
    return [(f"{name}.{f.name}" if pa.types.is_struct(kind) else name, f.type) for f in fields]


def lists_in(name: str, kind: pa.DataType, dropped: Collection[str] = ()) -> Iterator[str]:
    """The column itself, or those of its fields that are lists or maps."""
    if name in dropped:
        return
    if any(test(kind) for test in _LISTS):
        yield name
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from lists_in(f"{name}.{field.name}", field.type, dropped)


def taken_apart(name: str, values: pa.Array) -> Parts:
    """A struct that holds no list stays whole, for its written form to take apart."""
    kind = values.type
    if not list(lists_in(name, kind)):
        return {name: values}
    if pa.types.is_struct(kind):
        return {null_flag(name): values.is_null()} | _fields(name, values)
    if is_map := pa.types.is_map(kind):
        values = values.view(pa.list_(kind.field(0)))
    sizes = pc.list_value_length(values).fill_null(0).to_numpy()
    items = (_entries if is_map else taken_apart)(name, values.flatten())
    return {name: Lists(sizes, mask(values.is_null()), items)}


def _fields(name: str, structs: pa.StructArray) -> Parts:
    pairs = zip(structs.type, structs.flatten(), strict=True)
    return {k: v for f, own in pairs for k, v in taken_apart(f"{name}.{f.name}", own).items()}


def _entries(name: str, entries: pa.StructArray) -> Parts:
    (keys, values), (own, theirs) = entry_names(name), entries.flatten()
    return taken_apart(keys, unnumbered(own)) | taken_apart(values, theirs)


def put_together(name: str, field: pa.Field, parts: Parts, rows: int) -> pa.Array:
    """The inverse of `taken_apart`. What was dropped is null, where the field allows that."""
    values = _of_type(name, field.type, parts, rows)
    return values if field.nullable else arrow.without_nulls(values)


def _of_type(name: str, kind: pa.DataType, parts: Parts, rows: int) -> pa.Array:
    if pa.types.is_struct(kind) and null_flag(name) in parts:
        arrays = [put_together(f"{name}.{field.name}", field, parts, rows) for field in kind]
        is_null = pa.array(mask(parts[null_flag(name)]))
        return pa.StructArray.from_arrays(arrays, fields=list(kind), mask=is_null)
    if (part := parts.get(name)) is None:
        return pa.nulls(rows, kind)
    if not isinstance(part, Lists):
        return part.cast(kind)
    count = int(part.sizes.sum())
    if pa.types.is_map(kind):
        pairs = zip(entry_names(name), (kind.key_field, kind.item_field), strict=True)
        keys, values = (put_together(own, field, part.items, count) for own, field in pairs)
        return _maps(part, numbered(keys, part.owners), values, kind)
    items = put_together(name, kind.value_field, part.items, count)
    lists = pa.LargeListArray.from_arrays(_offsets(part.sizes), items, mask=pa.array(part.is_null))
    if not pa.types.is_fixed_size_list(kind):
        return lists.cast(kind)
    # Arrow cannot cast a null list to a fixed size. One that was drawn short becomes null too.
    fits = ~part.is_null & (part.sizes == kind.list_size)
    return taken_rows(lists.filter(fits).cast(kind), np.where(fits, np.cumsum(fits) - 1, -1))


def _maps(lists: Lists, keys: pa.Array, values: pa.Array, kind: pa.MapType) -> pa.MapArray:
    """Of a map's entries with one key, the first is kept."""
    owners = lists.owners
    rows = np.arange(len(owners))
    if arrow.is_supported(keys.type) or arrow.is_binary(keys.type):
        codes = arrow.codes(pa.chunked_array([keys]))
        rows = rows[~repeats(owners * (codes.max(initial=0) + 1) + codes)]
        if kind.keys_sorted:
            rows = rows[np.lexsort([pc.rank(arrow.storage(keys)).to_numpy()[rows], owners[rows]])]
    offsets = _offsets(np.bincount(owners[rows], minlength=len(lists.sizes)))
    fields = keys.take(rows), values.take(rows)
    return pa.MapArray.from_arrays(offsets, *fields, type=kind, mask=pa.array(lists.is_null))


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def concatenated(blocks: Sequence[Parts]) -> Parts:
    whole: Parts = {}
    for name, first in blocks[0].items():
        own = [block[name] for block in blocks]
        if isinstance(first, Lists):
            sizes, nulls, items = zip(*own, strict=True)
            whole[name] = Lists(np.concatenate(sizes), np.concatenate(nulls), concatenated(items))
        else:
            whole[name] = pa.concat_arrays(own)
    return whole
