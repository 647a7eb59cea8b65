"""Parquet out."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from synth.storage.location import Location


def write_blocks(
    blocks: Iterable[pa.Table], schema: pa.Schema, location: str | Path | Location
) -> int:
    """Stream `blocks` into one Parquet file, which appears whole or not at all; count its rows."""
    rows = 0
    with (
        Location(location).writer() as file,
        pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer,
    ):
        for block in blocks:
            writer.write_table(block)
            rows += block.num_rows
    return rows
