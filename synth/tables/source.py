"""Parquet in: a file, a folder of files, or hive partitions, on any storage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from synth.errors import InputError, SynthError
from synth.storage.location import Location
from synth.tables.listing import list_files, partition_columns
from synth.tables.schema import plain_schema

MAX_COLUMNS = 1_000
MAX_ROWS = 50_000_000
MAX_CELLS = 500_000_000
BLOCK_ROWS = 131_072
BLOCK_CELLS = 8_000_000


class SourceChangedError(SynthError):
    """The source was rewritten while it was being read."""


def read_table(source: str | Path | Location) -> pa.Table:
    """The whole of a Parquet file or folder, or an InputError that says why not."""
    return Source(source).read()


def check_limits(subject: str, rows: int, columns: int, remedy: str) -> None:
    if columns > MAX_COLUMNS or rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{subject} has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} "
            f"rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. {remedy}"
        )


class Source:
    """One version of a table on storage. Opening it reads only the files' footers."""

    def __init__(self, location: str | Path | Location) -> None:
        self._location = Location(location)
        self._stamps = list_files(self._location)
        self._partitions = partition_columns(list(self._stamps))
        self._int96_unit = "ns"
        self.rows, self.schema, with_int96 = self._read_footers()
        self._check_size()
        if any(self._overflows_nanoseconds(path) for path in with_int96):
            self._int96_unit = "us"
            self.rows, self.schema, _ = self._read_footers()

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        return pa.concat_tables(self.blocks(columns)).unify_dictionaries()

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Every row, in bounded memory. Ends in SourceChangedError if the files did not keep
        still, so a reader that gets to the end has one version."""
        schema = self.schema if columns is None else pa.schema(map(self.schema.field, columns))
        most_rows = min(BLOCK_ROWS, BLOCK_CELLS // len(schema))
        for index, path in enumerate(self._stamps):
            with self._open(path) as file:
                # One group at a time, since each has its own dictionaries.
                for group in range(file.num_row_groups):
                    for batch in file.iter_batches(most_rows, [group], columns):
                        batch.validate(full=True)
                        yield self._completed(batch, schema, index)
        self._check_unchanged()

    def _read_footers(self) -> tuple[int, pa.Schema, list[str]]:
        """The row count, the schema, and the files that hold Spark's old timestamps."""
        rows, schemas, with_int96 = 0, [], []
        for path in self._stamps:
            with self._open(path) as file:
                # Some writers leave the footer's own total at zero.
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                rows += sum(group.num_rows for group in groups)
                schemas.append(plain_schema(file.schema_arrow))
                with_int96 += [path] if _int96_columns(file) else []
        return rows, self._common_schema(schemas), with_int96

    def _completed(self, batch: pa.RecordBatch, schema: pa.Schema, file_index: int) -> pa.Table:
        present = set(batch.schema.names)

        def column(field: pa.Field) -> pa.Array:
            if field.name in present:
                return batch[field.name]
            if field.name in self._partitions:
                return pa.repeat(self._partitions[field.name][file_index], len(batch))
            return pa.nulls(len(batch), field.type)

        return pa.Table.from_arrays([column(field) for field in schema], schema=schema)

    @contextmanager
    def _open(self, path: str, int96_unit: str | None = None) -> Iterator[pq.ParquetFile]:
        location = self._location / path if path else self._location
        try:
            with (
                pa.OSFile(location.path) if location.is_local else location.open() as stream,
                pq.ParquetFile(
                    stream,
                    pre_buffer=False,
                    page_checksum_verification=True,
                    coerce_int96_timestamp_unit=int96_unit or self._int96_unit,
                ) as file,
            ):
                yield file
        except (pa.ArrowException, OSError) as error:
            self._check_unchanged()
            # Arrow reports bad bytes as an OSError with no number; the rest are the storage's.
            if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
                raise
            # A partition folder's name is a real value, so only the file's own name is shown.
            label = f"{location.name} in {self._location}" if path else str(location)
            raise InputError(_why_unreadable(location, label)) from None

    def _overflows_nanoseconds(self, path: str) -> bool:
        """Whether Spark's old timestamps hold a date, such as 9999-12-31, that would wrap round."""
        with self._open(path, "ms") as file:
            return any(
                (pc.max(pc.abs(column.cast(pa.int64()))).as_py() or 0) >= 2**63 // 10**6
                for batch in file.iter_batches(columns=_int96_columns(file))
                for column in batch.columns
            )

    def _common_schema(self, schemas: list[pa.Schema]) -> pa.Schema:
        for schema in schemas:
            if twice := [name for name, n in Counter(schema.names).items() if n > 1]:
                raise InputError(f"{self._location} has two columns {twice[0]!r}. Rename one.")
        try:
            common = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(
                f"The files in {self._location} are not one table ({error}). "
                "Rewrite them with one schema."
            ) from None
        in_all = set(common.names).intersection(*(schema.names for schema in schemas))
        fields = [f if f.name in in_all else f.with_nullable(True) for f in common]
        fields += [(k, v.type) for k, v in self._partitions.items() if k not in common.names]
        return pa.schema(fields, common.metadata)

    def _check_size(self) -> None:
        columns = len(self.schema)
        if not self.rows or not columns:
            missing = "columns" if self.rows else "rows"
            raise InputError(f"{self._location} has no {missing}. Check the job that wrote it.")
        check_limits(str(self._location), self.rows, columns, "Give a part of it.")

    def _check_unchanged(self) -> None:
        try:
            unchanged = list_files(self._location) == self._stamps
        except InputError:
            unchanged = False
        if not unchanged:
            raise SourceChangedError(
                f"{self._location} changed while it was read. Run again once it is fully written."
            ) from None


def _int96_columns(file: pq.ParquetFile) -> list[str]:
    old = [column.path for column in file.schema if column.physical_type == "INT96"]
    return [name for name in old if name in file.schema_arrow.names]


def _why_unreadable(file: Location, label: str) -> str:
    with file.open() as stream:
        start = stream.read(4)
    if start in (b"PAR1", b""):
        return f"{label} is a truncated or damaged Parquet file. Write or copy it again."
    if not file.name.lower().endswith((".csv", ".tsv", ".csv.gz")):
        return f"{label} is not a Parquet file. Convert it, or move it out of the source."
    name, tabs = file.name, ", sep='\\t'" if file.name.lower().endswith(".tsv") else ""
    return (
        f"{label} is a CSV file, and only Parquet is read. Convert it in Python with:\n"
        f"import pandas; pandas.read_csv({str(file) if label == str(file) else name!r}{tabs})"
        f".to_parquet({name.partition('.')[0] + '.parquet'!r})"
    )
