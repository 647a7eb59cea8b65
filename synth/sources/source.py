"""What every kind of source offers, and the limits on its size."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa

from synth.errors import InputError, OutageError
from synth.parsing.schema import empty_table
from synth.sources.sql_schema import DeclaredSchema

MAX_COLUMNS = 1_000
MAX_ROWS = 50_000_000
MAX_CELLS = 500_000_000
BLOCK_ROWS = 131_072
BLOCK_CELLS = 8_000_000


class SourceChangedError(OutageError):
    """The source was rewritten while it was being read."""


class Source(ABC):
    """One version of a table, which can be read any number of times."""

    rows: int
    schema: pa.Schema
    version: int | None = None
    """The table's own number for this version, where it has one."""
    declared: DeclaredSchema | None = None
    """Of a SQL source: what the database declares, with this table as its only one."""

    @abstractmethod
    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Every row, in bounded memory."""

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        blocks = self.blocks(columns) if self.rows else [empty_table(self._chosen(columns))]
        return pa.concat_tables(blocks).unify_dictionaries()

    def _chosen(self, columns: Sequence[str] | None) -> pa.Schema:
        return self.schema if columns is None else pa.schema(map(self.schema.field, columns))

    def _check_size(self, label: str) -> None:
        columns = len(self.schema)
        if not self.rows or not columns:
            missing = "columns" if self.rows else "rows"
            raise InputError(f"{label} has no {missing}. Check the job that wrote it.")
        check_limits(label, self.rows, columns, "Give a part of it.")


def block_rows(columns: int) -> int:
    return min(BLOCK_ROWS, BLOCK_CELLS // max(columns, 1))


def check_limits(subject: str, rows: int, columns: int, remedy: str) -> None:
    if columns > MAX_COLUMNS or rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{subject} has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} "
            f"rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. {remedy}"
        )


def check_names(names: Sequence[str], label: str = "The table") -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{label} has two columns {twice[0]!r}. Rename one.")
