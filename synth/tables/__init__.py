"""Sources in, Parquet out, content digests, bounded subsets and the holdout split."""

from synth.tables.digest import ContentDigest
from synth.tables.opening import check_source, is_sql, open_source, read_table
from synth.tables.parquet import ParquetSource
from synth.tables.schema import plain_schema, synthetic_schema
from synth.tables.source import SourceChangedError, check_limits
from synth.tables.split import split_holdout
from synth.tables.subset import bounded_subset, is_bounded
from synth.tables.writing import write_blocks

__all__ = [
    "ContentDigest",
    "ParquetSource",
    "SourceChangedError",
    "bounded_subset",
    "check_limits",
    "check_source",
    "is_bounded",
    "is_sql",
    "open_source",
    "plain_schema",
    "read_table",
    "split_holdout",
    "synthetic_schema",
    "write_blocks",
]
