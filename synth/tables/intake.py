"""What the library accepts as a table, and its size limits."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from synth.columns import arrow
from synth.errors import InputError
from synth.tables.opening import read_table

MOST_COLUMNS = 1000


def as_table(table: Any, *, infer_types: bool = True) -> pa.Table:
    """From a path, or from a table of pandas, Polars or any library that speaks Arrow."""
    if isinstance(table, pa.Table):
        return table
    if isinstance(table, str | os.PathLike):
        return read_table(os.fspath(table), infer_types=infer_types)
    if isinstance(table, pd.DataFrame):
        return _from_pandas(table)
    if hasattr(table, "__arrow_c_stream__"):
        with suppress(pa.ArrowInvalid):  # A lone column has such a stream too.
            return pa.table(table)
    raise InputError(
        f"Expected a pandas or Polars DataFrame, an Arrow table or a path, not {type(table)}."
    )


def as_tables(*tables: Any) -> list[pa.Table]:
    """`as_table` for several that are to be compared."""
    return typed_alike([partial(as_table, table) for table in tables])


def typed_alike(readers: Sequence[Callable[..., pa.Table]]) -> list[pa.Table]:
    """Each table is read by a function that takes `infer_types`.

    One `00501` keeps a CSV file's column text, so the other files' must stay text too.
    """
    tables = [read(infer_types=True) for read in readers]
    texts = {one.name for table in tables for one in table.schema if arrow.is_text(one.type)}
    for at, table in enumerate(tables):
        if typed := {f.name for f in table.schema if f.name in texts and not arrow.is_text(f.type)}:
            plain = readers[at](infer_types=False)
            columns = [(plain if n in typed else table)[n] for n in table.column_names]
            tables[at] = pa.table(columns, table.column_names)
    return tables


def _from_pandas(table: pd.DataFrame) -> pa.Table:
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    try:
        # A named index is data, such as a key; an unnamed one only numbers the rows.
        return pa.Table.from_pandas(table, preserve_index=any(table.index.names))
    except (pa.ArrowException, OverflowError) as error:
        # Arrow's first argument quotes the cell, and its last names the column.
        where = error.args[-1] if len(error.args) > 1 else "Conversion failed"
        raise InputError(f"{where}. Give each column values of one type.") from None


def check_table(table: pa.Table) -> None:
    check_names(table.column_names)
    if not table.num_rows:
        raise InputError("The table has no rows, so there is nothing to learn from.")
    if table.num_columns > MOST_COLUMNS:
        raise InputError(
            f"The table has {table.num_columns:,} columns, and the limit is {MOST_COLUMNS:,}."
        )


def check_names(names: list[str]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two columns are named {twice!r}. Rename one in the source.")
