"""Sampled rows as Parquet files, from a model of either kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from prefect_synth.tasks.runtime.references import Tables
from synth import DatabaseSynthesizer, Synthesizer
from synth.errors import InputError
from synth.storage.location import Location
from synth.tables.related.folding import ROWS
from synth.tables.related.writing import write_tables

AnyModel = Synthesizer | DatabaseSynthesizer
_FLAT_ONLY = "Conditions are for one flat table. Sample more, and filter the rows."


def is_database(model: AnyModel) -> bool:
    return isinstance(model, DatabaseSynthesizer) and bool(model.spec.tables)


def check_conditions(model: AnyModel, where: Sequence[str]) -> None:
    if isinstance(model, Synthesizer):
        model.sample_blocks(0, where=where)  # It reads the conditions before it draws a row.
    elif where:
        raise InputError(_FLAT_ONLY)


def write_sample(
    model: AnyModel,
    count: int,
    file_of: Callable[[str], Location],
    *,
    seed: int | None,
    shard: tuple[int, int] = (0, 1),
    on_progress: Callable[[float], None] = lambda fraction: None,
    **conditions: Any,
) -> dict[str, int]:
    """Stream `count` rows, or families, into a file for each table, and count each one's rows."""
    if isinstance(model, Synthesizer):
        rows = model.sample_blocks(count, seed=seed, shard=shard, **conditions)
        blocks: Iterable[Tables] = ({ROWS: block} for block in rows)
        schemas, public, expected = {ROWS: model.schema}, [], float(count)
    elif any(conditions.values()):
        raise InputError(_FLAT_ONLY)
    else:
        blocks = model.sample_blocks(count, seed=seed, shard=shard)
        schemas, public, expected = model.schemas, model.spec.public, count * model.rows_per_root

    def metered() -> Iterator[Tables]:
        done = 0
        for block in blocks:
            yield block
            done += sum(len(table) for name, table in block.items() if name not in public)
            on_progress(min(done / expected, 0.99))

    written = write_tables(metered(), schemas, {name: file_of(name) for name in schemas})
    on_progress(1.0)
    return written
