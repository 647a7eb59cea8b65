"""What the library accepts as a table, and its size limits."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from synth.errors import InputError
from synth.parsing import arrow
from synth.parsing.schema import with_plain_levels
from synth.sources.opening import read_table
from synth.sources.source import MAX_COLUMNS, check_names
from synth.sources.spelling import as_texts

log = logging.getLogger(__name__)


def as_table(table: Any, *, infer_types: bool = True) -> pa.Table:
    """From a path, or from a table of pandas, Polars or any library that speaks Arrow.

    Without `infer_types`, no column's type depends on its values: what is not declared is text.
    """
    if isinstance(table, pa.Table):
        return with_plain_levels(table)
    if isinstance(table, str | os.PathLike):
        return read_table(os.fspath(table), infer_types=infer_types)
    if isinstance(table, pd.DataFrame):
        return _from_pandas(table, infer_types)
    if hasattr(table, "__arrow_c_stream__"):
        with suppress(pa.ArrowInvalid):  # A lone column has such a stream too.
            return with_plain_levels(pa.table(table))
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


def _from_pandas(table: pd.DataFrame, infer_types: bool) -> pa.Table:
    check_names(list(table.columns))
    if not infer_types:
        table = _without_objects(table)
    try:
        # A named index is data, such as a key; an unnamed one only numbers the rows.
        return pa.Table.from_pandas(table, preserve_index=any(table.index.names))
    except (pa.ArrowException, OverflowError) as error:
        # Arrow's first argument quotes the cell, and its last names the column.
        where = error.args[-1] if len(error.args) > 1 else "Conversion failed"
        raise InputError(f"{where}. Give each column values of one type.") from None


def _without_objects(table: pd.DataFrame) -> pd.DataFrame:
    """The dtype `object` declares nothing: Arrow would take the type that fits all the cells."""
    declared = table.copy(deep=False)
    for at, (_, column) in enumerate(table.items()):
        declared.isetitem(at, _as_declared(column).array)
    if any(table.index.names):
        levels = map(table.index.get_level_values, range(table.index.nlevels))
        declared.index = pd.MultiIndex.from_arrays([_as_declared(pd.Series(one)) for one in levels])
    return declared


def _as_declared(column: pd.Series) -> pd.Series:
    is_coded = isinstance(column.dtype, pd.CategoricalDtype)
    if not pd.api.types.is_object_dtype(column.cat.categories if is_coded else column):
        return column
    cells = column.astype(object)
    if pd.api.types.infer_dtype(cells.dropna()) not in ("string", "empty"):
        log.warning(
            "%r holds Python objects, which epsilon reads as text. Give it a dtype to keep a type.",
            column.name,
        )
    texts = pd.Series(as_texts(cells.where(cells.notna(), None)), dtype="string", name=column.name)
    return texts.astype(pd.CategoricalDtype(ordered=column.cat.ordered)) if is_coded else texts


def check_table(table: pa.Table) -> None:
    check_names(table.column_names)
    if not table.num_rows:
        raise InputError("The table has no rows, so there is nothing to learn from.")
    if table.num_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {table.num_columns:,} columns, and the limit is {MAX_COLUMNS:,}."
        )
