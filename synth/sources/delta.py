"""The live rows of a Delta table's newest version."""

import pyarrow as pa

from synth.errors import InputError
from synth.parsing.schema import plain_schema
from synth.sources.source import Source
from synth.sources.spool import Spool
from synth.storage.location import Location


def is_delta(location: Location) -> bool:
    return (location / "_delta_log").exists()


def open_delta(location: Location) -> Source:
    try:
        from deltalake import DeltaTable, QueryBuilder
    except ImportError:
        raise InputError(
            f"{location} is a Delta table. Install prefect-synth[delta] to read it."
        ) from None
    try:
        table = DeltaTable(location.uri)
        engine = QueryBuilder().register("source", table)
        # Read in parallel, the rows come in another order each time, and so would the digest.
        engine.execute("SET datafusion.execution.target_partitions = 1").read_all()
        batches = pa.RecordBatchReader.from_stream(engine.execute("SELECT * FROM source"))
        spool = Spool(str(location), (pa.table(batch) for batch in batches))
    except (InputError, OSError):
        raise
    except Exception as error:  # Its text can quote a partition's value or a file's statistics.
        raise InputError(
            f"{location} cannot be read as a Delta table ({type(error).__name__}). Check that "
            "its log and files are whole, and that deltalake supports its features."
        ) from None
    spool.version = table.version()
    return spool.typed(plain_schema(pa.schema(table.schema().to_arrow())))
