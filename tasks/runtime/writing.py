"""Sampled rows as Parquet files."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from prefect_synth.tasks.runtime.references import TableRef, Tables, part_path, write_part
from synth.dataset.writing import write_tables
from synth.parsing.schema import synthetic_schema
from synth.release.manifest import DataFile
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.synthesizer.engine import Engine


def write_sample(
    engine: Engine,
    count: int,
    files: Mapping[str, Location],
    on_progress: Callable[[float], None] = lambda fraction: None,
    **request: Any,
) -> dict[str, int]:
    """Stream `count` roots into a file for each table, and count each one's rows.

    `request` holds the other arguments of `Engine.sample_blocks`.
    """
    blocks = engine.sample_blocks(count, **request)

    def metered() -> Iterator[Tables]:
        done = 0
        for block in blocks:
            yield block
            done += sum(len(block[name]) for name in engine.decisions.private)
            on_progress(min(done / (count * engine.rows_per_root), 0.99))

    written = write_tables(metered(), engine.schemas, files)
    on_progress(1.0)
    return written


def write_shard(
    engine: Engine, count: int, folder: Location, shard: tuple[int, int] = (0, 1), **request: Any
) -> list[DataFile]:
    """A part of each table. An empty one, such as a public table's second, is not kept."""
    paths = {name: part_path(name, bool(engine.spec.tables), shard[0]) for name in engine.schemas}
    files, kept = {name: folder / path for name, path in paths.items()}, []
    for name, rows in write_sample(engine, count, files, shard=shard, **request).items():
        if rows or shard[0] == 0:
            kept.append(DataFile(path=paths[name], sha256=files[name].sha256(), rows=rows))
        else:
            files[name].remove()
    return kept


def write_release(tables: Mapping[str, pa.Table], spec: Spec, folder: Location) -> TableRef:
    """Rows that are in memory, in place of whatever the folder held."""
    folder.remove()
    files, size = [], spec.shard_rows
    for name, table in tables.items():
        for number, start in enumerate(range(0, max(len(table), 1), size)):
            path, schema = (
                part_path(name, bool(spec.tables), number),
                synthetic_schema(table.schema),
            )
            files.append(write_part([table.slice(start, size)], schema, folder, path))
    return TableRef(location=str(folder), files=files)
