"""Sampled rows as Parquet files."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from prefect_synth.tasks.runtime.references import Tables, part_path
from synth.dataset.writing import write_tables
from synth.release.manifest import DataFile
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
