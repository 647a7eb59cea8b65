"""Which files make up a source, and the partition values in their paths."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from synth.errors import InputError
from synth.storage.location import Location

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_VERSION_KEYS = ("size", "mtime", "ino", "ETag", "LastModified", "generation", "etag")


def list_files(source: Location) -> dict[str, tuple[object, ...]]:
    """Each data file's path below `source`, with a stamp that changes when the file does.

    A source that is itself a file has the one path "".
    """
    if source.files.isfile(source.path):
        path = str(Path(source.path).resolve()) if source.is_local else source.path
        return {"": _stamp(source.files.info(path))}
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a Parquet file or a folder of them.")
    if (source / "_delta_log").exists():
        raise InputError(
            f"{source} is a Delta table, whose files also hold deleted rows. "
            "Export its current version to plain Parquet."
        )
    found = source.files.find(source.path, detail=True)
    below = {path.removeprefix(source.path).lstrip("/"): info for path, info in found.items()}
    files = {path: _stamp(below[path]) for path in sorted(below) if not _is_marker(path)}
    if not files:
        raise InputError(f"{source} holds no Parquet files. Check the path.")
    return files


def partition_columns(paths: list[str]) -> dict[str, pa.Array]:
    """For each `key=value` folder level, every file's value: int32 if all fit, or else text."""
    levels = [_partition_values(path) for path in paths]
    columns = {}
    for key in dict.fromkeys(key for level in levels for key in level):
        texts = [level.get(key, _HIVE_NULL) for level in levels]
        columns[key] = pa.array([None if t == _HIVE_NULL else t for t in texts], pa.string())
        with suppress(pa.ArrowInvalid):
            columns[key] = columns[key].cast(pa.int32())
    return columns


def _partition_values(path: str) -> dict[str, str]:
    folders = (folder.partition("=") for folder in path.split("/")[:-1])
    return {unquote(key): unquote(value) for key, equals, value in folders if equals}


def _stamp(info: dict[str, object]) -> tuple[object, ...]:
    return tuple(info.get(key) for key in _VERSION_KEYS)


def _is_marker(path: str) -> bool:
    hidden = (part.startswith((".", "_")) and "=" not in part for part in path.split("/"))
    return not path or any(hidden) or path.endswith(("/", ".crc", "_$folder$"))
