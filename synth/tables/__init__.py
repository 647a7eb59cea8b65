"""Parquet in and out, content digests, bounded samples and the holdout split."""

from synth.tables.digest import ContentDigest
from synth.tables.schema import plain_schema, synthetic_schema
from synth.tables.source import Source, SourceChangedError, check_limits, read_table
from synth.tables.split import split_holdout
from synth.tables.subset import bounded_subset, is_bounded
from synth.tables.writing import write_blocks

__all__ = [
    "ContentDigest",
    "Source",
    "SourceChangedError",
    "bounded_subset",
    "check_limits",
    "is_bounded",
    "plain_schema",
    "read_table",
    "split_holdout",
    "synthetic_schema",
    "write_blocks",
]
