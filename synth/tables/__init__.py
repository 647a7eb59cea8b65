"""Parquet in and out, content digests, and the holdout split."""

from synth.tables.digest import ContentDigest
from synth.tables.schema import plain_schema, synthetic_schema
from synth.tables.source import Source, SourceChangedError, read_table
from synth.tables.split import split_holdout
from synth.tables.writing import write_blocks

__all__ = [
    "ContentDigest",
    "Source",
    "SourceChangedError",
    "plain_schema",
    "read_table",
    "split_holdout",
    "synthetic_schema",
    "write_blocks",
]
