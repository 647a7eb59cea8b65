"""Several tables out at once."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq

from synth.dataset.keys import Tables
from synth.parsing.schema import synthetic_schema
from synth.storage.location import Location


def write_tables(
    blocks: Iterable[Tables], schemas: Mapping[str, pa.Schema], files: Mapping[str, Location]
) -> dict[str, int]:
    """Stream each table's blocks into its file, and count its rows."""
    rows = dict.fromkeys(files, 0)
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(
                pq.ParquetWriter(
                    stack.enter_context(file.writer()),
                    synthetic_schema(schemas[name]),
                    compression="zstd",
                    write_page_checksum=True,
                )
            )
            for name, file in files.items()
        }
        for block in blocks:
            for name, writer in writers.items():
                if len(block[name]):
                    writer.write_table(block[name])
                rows[name] += len(block[name])
    return rows
