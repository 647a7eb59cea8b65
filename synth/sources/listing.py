"""Which files make up a source, and the partition values in their paths."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from synth.errors import InputError
from synth.sources.source import SourceChangedError
from synth.storage.location import Location

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_VERSION_KEYS = ("size", "mtime", "ino", "ETag", "LastModified", "generation", "etag")


class DifferentTablesError(InputError):
    """A folder that was opened as one table holds several."""


class Listing:
    """A source's data files, as they stood at one moment.

    `paths` lie below `location`. A source that is itself a file has the one path "".
    """

    def __init__(self, location: Location) -> None:
        self.location = location
        self._stamps = _stamped_files(location)
        self.paths = list(self._stamps)

    def file(self, path: str) -> Location:
        return self.location / path if path else self.location

    def label(self, path: str) -> str:
        return f"{_without_values(path)} in {self.location}" if path else str(self.location)

    def partitions(self, infer_types: bool) -> dict[str, pa.Array]:
        """For each `key=value` folder level, every file's value."""
        levels = [_partition_values(path) for path in self.paths]
        columns = {}
        for key in dict.fromkeys(key for level in levels for key in level):
            texts = [level.get(key, _HIVE_NULL) for level in levels]
            values = pa.array([None if t == _HIVE_NULL else t for t in texts], pa.string())
            columns[key] = _as_whole_numbers(key, values) if infer_types else values
        return columns

    def check_unchanged(self) -> None:
        with suppress(InputError):
            if _stamped_files(self.location) == self._stamps:
                return
        raise SourceChangedError(
            f"{self.location} changed while it was read. Run again once it is fully written."
        ) from None

    def check_alike(self, schemas: Mapping[str, object]) -> None:
        """For types that owe nothing to any row: one person's file could add a column, or widen a
        type. `schemas` are each path's own."""
        declared = {path: (own, list(_partition_values(path))) for path, own in schemas.items()}
        first = next(iter(declared), "")
        if other := next((path for path in declared if declared[path] != declared[first]), None):
            raise InputError(
                f"{_without_values(first)} and {self.label(other)} differ in their columns, types "
                "or partition keys. With epsilon the schema is published, so it may not follow "
                "from which files there are. Rewrite them with one schema."
            )

    def check_one_table(self, columns: Mapping[str, Sequence[str]]) -> None:
        """`columns` are each path's names. Files may gain or lose a few, as tables do in time."""
        first_with = {frozenset(names): path for path, names in reversed(list(columns.items()))}
        widest = max(first_with, key=len)
        for names, path in first_with.items():
            signs = [
                names <= widest,
                3 * len(names & widest) >= 2 * len(names | widest),
                _pattern(path) == _pattern(first_with[widest]),
            ]
            if sum(signs) < 2:
                one, other = sorted(map(_without_values, (path, first_with[widest])))
                raise DifferentTablesError(
                    f"{self.location} holds different tables: {one} and {other} do not have the "
                    "same columns. Give one of them, or a database's spec, which `synth init` "
                    "drafts."
                )


def _stamped_files(source: Location) -> dict[str, tuple[object, ...]]:
    """Each data file's path, with a stamp that changes when the file does."""
    if source.files.isfile(source.path):
        path = str(Path(source.path).resolve()) if source.is_local else source.path
        return {"": _stamp(source.files.info(path))}
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a Parquet or CSV file, or a folder.")
    found = source.files.find(source.path, detail=True)
    below = {path.removeprefix(source.path).lstrip("/"): info for path, info in found.items()}
    if any("_delta_log" in path.split("/") for path in below):
        raise InputError(
            f"{source} holds a Delta table, whose files also hold deleted rows. "
            "Give the table's own folder as the source."
        )
    files = {path: _stamp(below[path]) for path in sorted(below) if not _is_marker(path)}
    if not files:
        raise InputError(f"{source} holds no Parquet files, and no CSV files. Check the path.")
    return files


def _as_whole_numbers(key: str, texts: pa.Array) -> pa.Array:
    """`texts` as int32, unless that would lose something, such as the zeros of zip=00501."""
    with suppress(pa.ArrowInvalid):
        numbers = texts.cast(pa.int32())
        # The zero of month=01 only makes the folders sort.
        if numbers.cast(pa.string()) == texts or key.lower() in ("month", "day", "hour", "minute"):
            return numbers
    return texts


def _partition_values(path: str) -> dict[str, str]:
    folders = (folder.partition("=") for folder in path.split("/")[:-1])
    return {unquote(key): unquote(value) for key, equals, value in folders if equals}


def _without_values(path: str) -> str:
    """A partition folder's name is a real value, which no message may show."""
    return re.sub(r"=[^/]*/", "=*/", path)


def _pattern(path: str) -> str:
    """What is left of a path without its counters, dates and random ids."""
    return re.sub(r"[0-9a-f-]*\d[0-9a-f-]*", "", _without_values(path))


def _stamp(info: dict[str, object]) -> tuple[object, ...]:
    return tuple(info.get(key) for key in _VERSION_KEYS)


def _is_marker(path: str) -> bool:
    hidden = (part.startswith((".", "_")) and "=" not in part for part in path.split("/"))
    return not path or any(hidden) or path.endswith(("/", ".crc", "_$folder$"))
