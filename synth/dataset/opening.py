"""Open every table that a spec names."""

import datetime as dt
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from synth.dataset.folding import ROWS, list_columns
from synth.errors import InputError
from synth.sources.intake import as_table
from synth.sources.opening import is_sql, open_source
from synth.sources.source import MAX_COLUMNS, Source
from synth.sources.sql_schema import DeclaredSchema
from synth.spec.base import suggestion
from synth.spec.database import DatabaseSpec, all_at_once
from synth.spec.source import SourceOptions
from synth.spec.table import TableSpec
from synth.storage.location import Location

MAX_CELLS = 200_000_000
"""Related tables are held in memory together."""
_SUFFIXES = (".parquet", ".parq", ".pq", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


def open_tables(spec: TableSpec, date: dt.date, password: str | None = None) -> dict[str, Source]:
    """A spec with no `tables` has one, named ROWS. A SQL database is read in one snapshot."""
    where = spec.source_on(date)
    if spec.tables and (spec.table or spec.query):
        raise InputError("table and query are for one table; a database lists its tables.")
    if is_sql(where):
        sources = _read_sql(where, spec, password)
    elif spec.subset:
        raise InputError(
            "subset: roots are chosen inside a SQL database. Give a part of the files."
        )
    elif spec.tables:
        sources = _open_files(where, list(spec.tables), spec)
    else:
        # A type that followed from the values would be outside the guarantee.
        sources = {ROWS: open_source(where, spec, infer_types=spec.protection.epsilon is None)}
    if is_related(spec, {name: source.schema for name, source in sources.items()}):
        check_size({name: (source.rows, len(source.schema)) for name, source in sources.items()})
    return sources


def _read_sql(where: str, spec: TableSpec, password: str | None) -> dict[str, Source]:
    from synth.dataset.sql_reading import read_database, read_single  # SQLAlchemy is slow.
    from synth.sources.sql import connect

    with connect(where, password) as connection:
        if spec.tables:
            return read_database(connection, spec, MAX_CELLS)
        return {ROWS: read_single(connection, spec, MAX_CELLS)}


def _open_files(where: str, names: list[str], options: SourceOptions) -> dict[str, Source]:
    found = tables_in(Location(where))
    if lacking := [name for name in names if name not in found]:
        told = [f"tables: {where} has no table {n!r}; {suggestion(n, found)}" for n in lacking]
        raise InputError(all_at_once(told))
    return {name: open_source(found[name], options, may_be_empty=True) for name in names}


def declared_schema(sources: Mapping[str, Source]) -> DeclaredSchema | None:
    """What a SQL database declares about these tables, under the names that they have here."""
    found = {name: source.declared for name, source in sources.items() if source.declared}
    tables = {name: table for name, own in found.items() for table in own.tables.values()}
    return next(iter(found.values())).model_copy(update={"tables": tables}) if found else None


def tables_in(folder: Location) -> dict[str, Location]:
    """Each file TABLE.parquet or TABLE.csv of a folder, and each folder TABLE."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist.")
    found: dict[str, Location] = {}
    for child in folder.children():
        suffix = next((end for end in _SUFFIXES if child.name.lower().endswith(end)), "")
        name = child.name[: len(child.name) - len(suffix)]
        if name.startswith((".", "_")) or not (suffix or child.children()):
            continue
        if name in found:
            raise InputError(f"{folder} has both {found[name].name} and {child.name}. Keep one.")
        found[name] = child
    return found


def named_tables(data: Any, spec: DatabaseSpec) -> dict[str, pa.Table]:
    """From one table, or a dict of them, in any form that the library takes."""
    if not isinstance(data, Mapping):
        if spec.tables:
            raise InputError("A database is a dict of tables by name, not one table.")
        data = {ROWS: data}
    elif not spec.tables and list(data) != [ROWS]:
        raise InputError("To fit several tables, give a DatabaseSynthesizer their root and tables.")
    wanted, infer_types = spec.tables or [ROWS], spec.protection.epsilon is None
    return {n: as_table(own, infer_types=infer_types) for n, own in data.items() if n in wanted}


def is_related(spec: DatabaseSpec, schemas: Mapping[str, pa.Schema]) -> bool:
    """Whether the source is a database, a history, or a table with list columns."""
    return spec.is_related or any(list_columns(own, spec.columns) for own in schemas.values())


def check_size(shapes: Mapping[str, tuple[int, int]]) -> None:
    for name, (_, columns) in shapes.items():
        if columns > MAX_COLUMNS:
            raise InputError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if (cells := sum(rows * columns for rows, columns in shapes.values())) > MAX_CELLS:
        raise InputError(
            f"The tables have {cells:,} cells in all, and the limit for related tables is "
            f"{MAX_CELLS:,}. Give fewer families, as with subset, or fewer columns."
        )
