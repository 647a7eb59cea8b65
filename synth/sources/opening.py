"""Which kind of source a path or a URL is."""

import re
from importlib.metadata import entry_points
from pathlib import Path

import fsspec
import pyarrow as pa

from synth.errors import InputError
from synth.sources.csv import first_width, open_csv
from synth.sources.delta import is_delta, open_delta
from synth.sources.listing import Listing
from synth.sources.parquet import ParquetSource
from synth.sources.source import Source
from synth.spec.source import SourceOptions
from synth.storage.location import Location

Where = str | Path | Location
_DIALECTS = ("sqlite", "postgresql", "mysql", "mariadb", "duckdb", "mssql", "oracle")
_CSV_NAME = re.compile(r"(?i)\.[ct]sv(\.gz|\.zst)?$")


def open_source(
    where: Where,
    options: SourceOptions | None = None,
    *,
    password: str | None = None,
    infer_types: bool = True,
    may_be_empty: bool = False,
) -> Source:
    """Open a source once: all but Parquet are read here, whole, into a temporary file.

    Without `infer_types`, no column's type depends on its values: what is not declared is text.
    """
    options = options or SourceOptions()
    # SQLAlchemy is slow to import, so only its own sources wait for it.
    if is_sql(where):
        from synth.sources.sql import connect, read_sql

        with connect(str(where), password) as connection:
            return read_sql(connection, options, infer_types)
    location = Location(where)
    if options.table or options.query:
        raise InputError(f"table and query need a SQL URL such as sqlite:///shop.db, not {where}.")
    if is_delta(location):
        return open_delta(location)
    files = Listing(location)
    if _is_csv(files):
        # A table's spec is also its SourceOptions, and says how its columns are written.
        columns = getattr(options, "columns", {})
        return open_csv(files, options.csv, columns, infer_types, may_be_empty)
    return ParquetSource(location, infer_types, may_be_empty)


def read_table(
    where: Where, options: SourceOptions | None = None, *, infer_types: bool = True
) -> pa.Table:
    """The whole of a source, or an InputError that says why not."""
    return open_source(where, options, infer_types=infer_types).read()


def check_source(where: Where, options: SourceOptions) -> int | None:
    """Raise what can be told at a glance, such as a mistyped path. Gives the number of columns,
    if that can be told too."""
    if is_sql(where) or is_delta(location := Location(where)):
        return None
    if _is_csv(files := Listing(location)):
        return first_width(files, options.csv)
    return len(ParquetSource(location).schema)


def is_sql(where: Where) -> bool:
    """Whether it is a SQLAlchemy URL: one of a well-known database, or with an installed driver."""
    scheme, is_url, _ = str(where).partition("://")
    if not is_url or scheme in fsspec.available_protocols():
        return False
    if "+" in scheme or scheme in _DIALECTS:
        return True
    return bool(entry_points(group="sqlalchemy.dialects", name=scheme))


def _is_csv(files: Listing) -> bool:
    return all(_CSV_NAME.search(path or files.location.name) for path in files.paths)
