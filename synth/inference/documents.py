"""The shape of a JSON column. A key or a kind of value is kept only if enough people have it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.documents import Document, Kind, Shape, field_name, kind_of
from synth.dataset.map_keys import entry_names
from synth.dataset.nesting import MAX_DEPTH
from synth.errors import InputError
from synth.inference.headers import check_headers
from synth.inference.personal_data import UUID, contacts_among
from synth.parsing import arrow
from synth.parsing.documents import NoValue, parsed
from synth.sources.source import MAX_COLUMNS

MAX_CELL_BYTES = 10_000_000
MAX_JUDGED_CELLS, MAX_JUDGED_BYTES = 100_000, 50_000_000
# The gate cannot judge a table of fewer people's rows, and would refuse the whole release for it.
# Where a good share of all the people are that few, it is the source that is small.
MIN_ITEM_HOLDERS, GOOD_SHARE = 70, 0.25
# With more keys than this, of which each object has less than this share, the keys are data.
MANY_KEYS, SPARSE_SHARE = 100, 0.1
_DATA = re.compile(rf"(?s).{{101}}|^[\W\d]*\d[\W\d]{{3,}}$|(\d\D*){{6}}|{UUID}|[\ud800-\udfff]")


class Place(NamedTuple):
    """The values at one place in the documents, and the row that each is in."""

    values: list[Any]
    rows: list[int]

    @classmethod
    def of(cls, pairs: Iterable[tuple[Any, int]]) -> "Place":
        pairs = list(pairs)
        return cls([value for value, _ in pairs], [row for _, row in pairs])

    def pairs(self) -> Iterable[tuple[Any, int]]:
        return zip(self.values, self.rows, strict=True)


def judged_rows(column: pa.ChunkedArray) -> np.ndarray:
    """Of a large column, a part. A key that enough people have there, enough people have."""
    step = max(len(column) // MAX_JUDGED_CELLS, column.nbytes // MAX_JUDGED_BYTES) + 1
    return np.arange(0, len(column), step)


class ShapeSearch:
    """`holders` number each row's person, and then whoever else may hold it."""

    def __init__(
        self, name: str, holders: Sequence[np.ndarray], min_rows: int, *, finds_rows: bool = True
    ) -> None:
        """Without `finds_rows`, arrays and maps are left empty."""
        self._name, self._holders, self._min_rows = name, holders, min_rows
        self._finds_rows, self._fields = finds_rows, 0
        self.notices: list[str] = []

    def document(self, column: pa.ChunkedArray) -> Document:
        whole, rows = arrow.plain(column), judged_rows(column)
        if (longest := pc.max(pc.binary_length(whole)).as_py() or 0) > MAX_CELL_BYTES:
            raise self._past(f"has a cell of {longest:,} bytes", MAX_CELL_BYTES)
        texts = whole.take(rows)
        values = [parsed(text) for text in texts.to_pylist()]
        self._check(values)
        shape = self._shape(self._name, Place(values, rows.tolist())) or Shape(kinds=["object"])
        spaced, tight = (arrow.matching_share(texts, rf'["\d][:,]{gap}') for gap in (" ", '["\\d]'))
        is_escaped = arrow.matching_share(texts, r"\\u[0-9a-fA-F]{4}")
        has_empty_cells = any(value is NoValue.ABSENT for value in values)
        return Document(
            shape=shape,
            is_compact=tight > spaced,
            is_ascii=is_escaped > arrow.matching_share(texts, r"[^\x00-\x7f]"),
            blank="" if has_empty_cells and not texts.null_count else None,
        )

    def _check(self, values: list[Any]) -> None:
        if _depth(values) > MAX_DEPTH:
            raise self._past("is nested too deeply", MAX_DEPTH, " levels")
        invalid = sum(value is NoValue.INVALID for value in values)
        if 2 * invalid > sum(value is not NoValue.ABSENT for value in values):
            raise InputError(f"Most cells of {self._name!r} are not JSON. Give it another role.")
        if invalid:
            self.notices.append(
                f"Some cells of {self._name!r} are not valid JSON, and count as blank."
            )

    def _shape(self, name: str, place: Place, absent: Sequence[int] = ()) -> Shape | None:
        """`absent` are the rows of the objects that lack the place. None if nothing can be kept."""
        by_kind: dict[Kind, Place] = defaultdict(lambda: Place([], []))
        for value, row in place.pairs():
            own = by_kind[kind_of(value)]
            own.values.append(value)
            own.rows.append(row)
        rows = {kind: own.rows for kind, own in by_kind.items()}
        rows["absent"] = [*rows.get("absent", ()), *absent]
        rows = {kind: own for kind, own in rows.items() if self._is_common(own)}
        if has_integers := "integer" in rows and "number" in rows:
            rows["number"] = rows["number"] + rows.pop("integer")
        kinds = sorted(rows, key=lambda kind: (-len(rows[kind]), kind))
        if not set(kinds) - {"absent"}:
            return None
        fields, values = self._objects(name, by_kind["object"]) if "object" in rows else ({}, None)
        return Shape(
            kinds=["map" if kind == "object" and values else kind for kind in kinds],
            fields=fields,
            items=self._members(name, by_kind["array"]) if "array" in rows else None,
            values=values,
            has_integers=has_integers,
        )

    def _objects(self, name: str, objects: Place) -> tuple[dict[str, Shape], Shape | None]:
        """Their fields, or else the shape of their values if they are maps."""
        having: dict[str, list[int]] = defaultdict(list)
        positions: dict[str, int] = defaultdict(int)
        for at, one in enumerate(objects.values):
            for position, key in enumerate(one):
                having[key].append(at)
                positions[key] += position
        rows = np.array(objects.rows)
        keys = [k for k, own in having.items() if self._is_common(rows[own]) and not _is_data(k)]
        if _are_maps(objects.values, keys, sum(len(having[key]) for key in keys)):
            values = Place([list(one.values()) for one in objects.values], objects.rows)
            return {}, self._members(entry_names(name)[1], values)
        self._fields += len(keys)
        if self._fields > MAX_COLUMNS:
            raise self._past("has too many fields", MAX_COLUMNS)
        fields = {}
        for key in sorted(keys, key=lambda key: positions[key] / len(having[key])):
            own = Place.of((objects.values[at][key], objects.rows[at]) for at in having[key])
            absent = np.delete(rows, having[key]).tolist()
            if shape := self._shape(field_name(name, key), own, absent):
                fields[key] = shape
        if len(fields) < len(having):
            self.notices.append(f"{name!r} has keys that are too rare or too personal to keep.")
        return fields, None

    def _members(self, name: str, arrays: Place) -> Shape | None:
        items = Place.of((item, row) for one, row in arrays.pairs() for item in one)
        if not items.values or not self._finds_rows:
            return None
        people = self._holders[0]
        least = min(MIN_ITEM_HOLDERS, GOOD_SHARE * len(np.unique(people)))
        if len(np.unique(people[items.rows])) >= least and (shape := self._shape(name, items)):
            return shape
        self.notices.append(f"{name!r} comes out empty: too few people have anything in it.")
        return None

    def _is_common(self, rows: Sequence[int] | np.ndarray) -> bool:
        least = self._min_rows
        return len(rows) >= least and all(len(np.unique(h[rows])) >= least for h in self._holders)

    def _past(self, fault: str, limit: int, unit: str = "") -> InputError:
        return InputError(
            f"The JSON in {self._name!r} {fault}, and the limit is {limit:,}{unit}. To have it "
            f"come out empty, set columns: {{{self._name!r}: blank}}"
        )


def _depth(values: list[Any]) -> int:
    """How many objects and arrays stand inside one another, counted to just past the limit."""
    if any(value is NoValue.TOO_DEEP for value in values):
        return MAX_DEPTH + 1
    depth = 0
    while depth <= MAX_DEPTH and (values := [v for v in values if type(v) in (dict, list)]):
        values = [v for one in values for v in (one.values() if type(one) is dict else one)]
        depth += 1
    return depth


def _is_data(key: str) -> bool:
    """Such as an email address, an id or a date, which a column might not publish either."""
    return bool(_DATA.search(key) or contacts_among([key]))


def _are_maps(objects: list[dict[str, Any]], keys: list[str], entries: int) -> bool:
    """`keys` are those that could name fields, and they stand in so many `entries`."""
    filled, named = list(filter(None, objects)), set(keys)
    if 2 * sum(not named.isdisjoint(one) for one in filled) < len(filled):
        return True
    if len(keys) > MANY_KEYS and entries < SPARSE_SHARE * len(keys) * len(filled):
        return True
    try:
        check_headers(keys, [True] * len(keys))
    except InputError:  # They are people's names or addresses.
        return True
    return False
