"""JSON values as plain columns and lists of rows, and back, by the shape found for them."""

import json
import math
import re
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from synth.dataset.map_keys import entry_names, numbered, unnumbered
from synth.dataset.nesting import Lists, Parts, concatenated
from synth.parsing import arrow
from synth.parsing.documents import EMPTY_ARRAY, EMPTY_OBJECT, NoValue, parsed
from synth.sources.source import check_limits
from synth.storage.stored import Stored

Kind = Literal["string", "integer", "number", "boolean", "object", "array", "map", "null", "absent"]
"""A *map* is an object whose keys are data. A *number* may be whole; an *integer* always is."""

ABSENT = NoValue.ABSENT
BLOCK_CELLS = 10_000
_SCALARS: dict[Kind, pa.DataType] = {
    "string": pa.large_string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
}
_TYPES: dict[type, Kind] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
    type(None): "null",
    NoValue: "absent",
}
_SURROGATE = re.compile("[\ud800-\udfff]")


def kind_of(value: Any) -> Kind:
    kind = _TYPES[type(value)]
    return "number" if kind == "integer" and not -(2**63) <= value < 2**63 else kind


def field_name(name: str, key: str) -> str:
    """A key is quoted if it could be taken for a part of another's name."""
    is_plain = key and not re.search(r'[.#("\x00-\x1f]', key)
    return f"{name}.{key if is_plain else json.dumps(key, ensure_ascii=False)}"


class Shape(Stored):
    """What stands at one place in the documents. A value of any other kind counts as absent.

    Each kind has a column that is null where the value is of another: `a` for the commonest,
    then `a#2`, and so on. Neither `#` nor a digit changes what a name says of its values.
    """

    kinds: list[Kind]
    """The commonest first."""
    fields: dict[str, "Shape"] = {}
    items: "Shape | None" = None
    """Of an array. Without any, it comes out empty."""
    values: "Shape | None" = None
    """Of a map."""
    has_integers: bool = False
    """Whether a whole number is written as 2 rather than 2.0."""

    def read(self, name: str, values: Sequence[Any], *, is_top: bool = False) -> Parts:
        parts: Parts = {}
        for kind, column in self._columns(name, is_top).items():
            own = _of_kind(kind, values)
            if kind in _SCALARS:
                parts[column] = pa.array(own, _SCALARS[kind])
            elif self._has_rows(kind):
                parts[column] = self._read_lists(kind, column, own)
            else:
                parts[column] = pa.array([None if v is None else True for v in own], pa.bool_())
        objects = [value if type(value) is dict else {} for value in values] if self.fields else []
        for key, shape in self.fields.items():
            parts |= shape.read(field_name(name, key), [one.get(key, ABSENT) for one in objects])
        return parts

    def write(self, name: str, parts: Parts, rows: int, *, is_top: bool = False) -> list[Any]:
        """The inverse of `read`. What was dropped is absent."""
        if parts.keys().isdisjoint(self.read(name, [], is_top=is_top)):
            return [ABSENT] * rows
        columns, made = self._columns(name, is_top), [ABSENT] * rows
        if self.kinds == ["object"]:
            return self._write_objects(name, parts, rows)
        for kind in reversed([kind for kind, column in columns.items() if column in parts]):
            own = self._write_kind(kind, name, columns[kind], parts, rows)
            made = [old if new is ABSENT else new for old, new in zip(made, own, strict=True)]
        if "absent" in self.kinds:
            return made
        # A model can leave a value out where the source never does. Another row's then stands in.
        others = cycle([None] if "null" in self.kinds else [v for v in made if v is not ABSENT])
        return [next(others, ABSENT) if value is ABSENT else value for value in made]

    def _has_rows(self, kind: Kind) -> bool:
        return kind == "map" or (kind == "array" and self.items is not None)

    def _columns(self, name: str, is_top: bool) -> dict[Kind, str]:
        """At the top, the plain name is left to the source's own column, or to its list."""
        filled = [kind for kind in self.kinds if kind in _SCALARS or self._has_rows(kind)]
        columns = {
            kind: f"{name}#{at + 1}" if at or (is_top and kind in _SCALARS) else name
            for at, kind in enumerate(filled)
        }
        flagged = [kind for kind in self.kinds if kind not in (*filled, "absent")]
        if self.kinds == ["object"] and self.fields:
            flagged = []
        elif "null" in flagged and "absent" not in self.kinds and len(self.kinds) > 1:
            flagged.remove("null")
        return columns | {kind: f"{name} (is JSON {kind})" for kind in flagged}

    def _read_lists(self, kind: Kind, name: str, own: list[Any]) -> Lists:
        sizes = np.array([len(one or ()) for one in own], np.int64)
        is_null, filled = np.array([one is None for one in own], bool), list(filter(None, own))
        members = [member for one in filled for member in one]
        if kind == "array":
            assert self.items
            return Lists(sizes, is_null, self.items.read(name, members))
        assert self.values
        keys, values = entry_names(name)
        texts = unnumbered(pa.array(_of_kind("string", members), pa.large_string()))
        parts = self.values.read(values, [value for one in filled for value in one.values()])
        return Lists(sizes, is_null, {keys: texts} | parts)

    def _write_kind(self, kind: Kind, name: str, column: str, parts: Parts, rows: int) -> list[Any]:
        if isinstance(part := parts[column], Lists):
            own = (self._write_maps if kind == "map" else self._write_arrays)(column, part)
            return [
                ABSENT if is_null else one for is_null, one in zip(part.is_null, own, strict=True)
            ]
        cells = part.to_pylist()
        if kind == "number":
            return [_written_number(cell, self.has_integers) for cell in cells]
        if kind in _SCALARS:
            return [ABSENT if cell is None else cell for cell in cells]
        values: list[Any] = [[] if kind == "array" else None] * rows
        values = self._write_objects(name, parts, rows) if kind == "object" else values
        return [one if is_there else ABSENT for is_there, one in zip(cells, values, strict=True)]

    def _write_objects(self, name: str, parts: Parts, rows: int) -> list[dict[str, Any]]:
        objects: list[dict[str, Any]] = [{} for _ in range(rows)]
        for key, shape in self.fields.items():
            values = shape.write(field_name(name, key), parts, rows)
            for one, value in zip(objects, values, strict=True):
                if value is not ABSENT:
                    one[key] = value
        return objects

    def _write_arrays(self, name: str, lists: Lists) -> list[Any]:
        assert self.items
        items = iter(self.items.write(name, lists.items, len(lists.owners)))
        return [[v for v in islice(items, size) if v is not ABSENT] for size in lists.sizes]

    def _write_maps(self, name: str, lists: Lists) -> list[Any]:
        assert self.values
        (keys, values), owners = entry_names(name), lists.owners
        texts = numbered(lists.items.get(keys, pa.nulls(len(owners))), owners).to_pylist()
        entries = zip(texts, self.values.write(values, lists.items, len(owners)), strict=True)
        return [
            {k: v for k, v in islice(entries, size) if k is not None and v is not ABSENT}
            for size in lists.sizes
        ]


class Document(Stored):
    """A column of JSON: the shape of its cells, and how they are written."""

    shape: Shape
    is_compact: bool = False
    is_ascii: bool = False
    blank: str | None = None
    """A cell that holds no document."""

    def read(self, name: str, column: pa.ChunkedArray) -> Parts:
        """A block at a time, since Python's values take ten times the room of their text."""
        cells, width = arrow.plain(column).cast(pa.large_string()), len(self.shape.read(name, []))
        check_limits(f"The JSON in {name!r}", len(cells), width, "Give it the role blank.")
        blocks = (cells[at : at + BLOCK_CELLS] for at in range(0, len(cells) or 1, BLOCK_CELLS))
        values = ([parsed(cell) for cell in block.to_pylist()] for block in blocks)
        return concatenated([self.shape.read(name, own, is_top=True) for own in values])

    def write(self, name: str, parts: Parts, rows: int) -> pa.Array:
        separators = (",", ":") if self.is_compact else None
        encoder = json.JSONEncoder(ensure_ascii=self.is_ascii, separators=separators)
        empty = EMPTY_ARRAY if self.shape.kinds[0] == "array" else EMPTY_OBJECT
        blank = self.blank if "absent" in self.shape.kinds else empty
        values = self.shape.write(name, parts, rows, is_top=True)
        cells = [blank if value is ABSENT else encoder.encode(value) for value in values]
        return pa.array(cells, pa.large_string())


def _of_kind(kind: Kind, values: Sequence[Any]) -> list[Any]:
    """None in place of every other value. JSON's own null is True."""
    if kind == "null":
        return [True if value is None else None for value in values]
    if kind == "number":
        return [_as_float(value) if type(value) in (int, float) else None for value in values]
    if kind == "string":  # Half of a surrogate pair can be escaped in JSON, but is no UTF-8.
        return [_SURROGATE.sub("\ufffd", v) if type(v) is str else None for v in values]
    wanted = "object" if kind == "map" else kind
    return [value if kind_of(value) == wanted else None for value in values]


def _as_float(number: float) -> float | None:
    return float(number) if abs(number) < 1e308 else None


def _written_number(number: float | None, has_integers: bool) -> Any:
    if number is None or not math.isfinite(number):
        return ABSENT
    return int(number) if has_integers and number.is_integer() and abs(number) < 1e21 else number
