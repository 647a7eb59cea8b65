"""Parquet in: a file, a folder of files, or hive partitions, on any storage."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from synth.errors import InputError
from synth.parsing.schema import plain_schema, public_schema
from synth.sources.listing import Listing
from synth.sources.source import Source, block_rows, check_names
from synth.storage.location import Location


class ParquetSource(Source):
    """Opening it reads only the files' footers."""

    def __init__(
        self, location: str | Path | Location, infer_types: bool = True, may_be_empty: bool = False
    ) -> None:
        self._files = Listing(Location(location))
        self._partitions = self._files.partitions(infer_types)
        # Nanoseconds are exact, but only if no date is far off, and that takes a look at the rows.
        self._infers, self._int96_unit = infer_types, "ns" if infer_types else "us"
        self.rows, self.schema, with_int96 = self._read_footers()
        if self.rows or not (may_be_empty and self.schema.names):
            self._check_size(str(self._files.location))
        if infer_types and any(self._overflows_nanoseconds(path) for path in with_int96):
            self._int96_unit = "us"
            self.rows, self.schema, _ = self._read_footers()

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Ends in SourceChangedError if the files did not keep still, so a reader that gets to
        the end has one version."""
        schema = self._chosen(columns)
        for index, path in enumerate(self._files.paths):
            with self._open(path) as file:
                # One group at a time, since each has its own dictionaries.
                for group in range(file.num_row_groups):
                    for batch in file.iter_batches(block_rows(len(schema)), [group], columns):
                        batch.validate(full=True)
                        yield self._completed(batch, schema, index)
        self._files.check_unchanged()

    def _read_footers(self) -> tuple[int, pa.Schema, list[str]]:
        """The row count, the schema, and the files that hold Spark's old timestamps."""
        rows, schemas, with_int96 = 0, {}, []
        for path in self._files.paths:
            with self._open(path) as file:
                # Some writers leave the footer's own total at zero.
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                rows += (own := sum(group.num_rows for group in groups))
                if own or self._infers:
                    schemas[path] = self._kept(file.schema_arrow)
                with_int96 += [path] if _int96_columns(file) else []
        # An empty part may have been written with no columns at all.
        if named := {path: schema.names for path, schema in schemas.items() if schema.names}:
            self._files.check_one_table(named)
        if not self._infers:
            self._files.check_alike(schemas)
        return rows, self._common_schema([*schemas.values()] or [pa.schema([])]), with_int96

    def _kept(self, schema: pa.Schema) -> pa.Schema:
        if self._infers:
            return plain_schema(schema)
        # A folder's pandas dtypes would be those of whichever file comes first.
        return public_schema(schema if self._files.paths == [""] else schema.remove_metadata())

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
        location = self._files.file(path)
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
            self._files.check_unchanged()
            # Arrow reports bad bytes as an OSError with no number; the rest are the storage's.
            if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
                raise
            raise InputError(_why_unreadable(location, self._files.label(path))) from None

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
            check_names(schema.names, str(self._files.location))
        try:
            common = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(
                f"The files in {self._files.location} are not one table ({error}). "
                "Rewrite them with one schema."
            ) from None
        in_all = set(common.names).intersection(*(schema.names for schema in schemas))
        fields = [f if f.name in in_all else f.with_nullable(True) for f in common]
        fields += [(k, v.type) for k, v in self._partitions.items() if k not in common.names]
        return pa.schema(fields, common.metadata)


def _int96_columns(file: pq.ParquetFile) -> list[str]:
    old = [column.path for column in file.schema if column.physical_type == "INT96"]
    return [name for name in old if name in file.schema_arrow.names]


def _why_unreadable(file: Location, label: str) -> str:
    with file.open() as stream:
        start = stream.read(4)
    if start in (b"PAR1", b""):
        return f"{label} is a truncated or damaged Parquet file. Write or copy it again."
    return (
        f"{label} is not a Parquet file. A source is all Parquet files, or all files named "
        ".csv or .tsv. Convert or rename it, or move it out of the source."
    )
