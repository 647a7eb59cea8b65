"""Draw rows and stream them to Parquet, in the run's private folder."""

import logging
import math
from typing import Any

from prefect import unmapped
from prefect.task_runners import ThreadPoolTaskRunner

from prefect_synth.tasks.runtime.cluster import dask_runner
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.references import BoundedRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.writing import write_release, write_shard
from prefect_synth.tasks.stages.carry import Draft
from prefect_synth.tasks.stages.fetch_champion import Request
from prefect_synth.tasks.stages.recall_series import Series
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.stages.sample_shard import Sampling, sample_shard
from synth.release.continuity import MAX_CELLS, CannotContinue, with_unissued_keys
from synth.release.series.seeds import private_seed
from synth.seeds import derive_seed
from synth.storage.location import Location

log = logging.getLogger("synth.release")
SAMPLE = "sample rows"


@stage(SAMPLE)
def sample(run: Run, model: Model, series: Series) -> Draft:
    """A release's rows, all drawn anew, one file a shard."""
    spec, roots, folder = run.spec, model.roots_to_draw(run), run.workspace.rows / "output"
    folder.remove()
    job = Sampling(
        model=model.folder,
        device=device_here(spec),
        roots=roots,
        seed=series.seed,
        shards=min(roots, math.ceil(roots * model.engine.rows_per_root / spec.shard_rows)),
        folder=str(folder),
        shares=spec.shares,
    )
    meter, files = Meter(SAMPLE), []
    with dask_runner(spec.dask) if spec.dask else ThreadPoolTaskRunner(max_workers=1) as runner:
        given = {"job": unmapped(job), "index": range(job.shards)}
        for done, shard in enumerate(runner.map(sample_shard, given), 1):  # type: ignore[arg-type]
            files += shard.result()
            meter.show(done / job.shards)
    rows = TableRef(location=job.folder, files=files)
    return Draft(run.bounded(rows) if model.claim else _with_new_keys(run, model, rows, series))


def _with_new_keys(run: Run, model: Model, rows: TableRef, series: Series) -> BoundedRef:
    """No key of an earlier release comes back as another row's, if the rows fit in memory."""
    issued, schemas = run.series.pool().keys, model.engine.schemas
    cells = sum(table.rows * len(schemas[name]) for name, table in rows.tables().items())
    if cells > MAX_CELLS or not any(map(len, issued.values())):
        return run.bounded(rows)
    try:
        tables = with_unissued_keys(model.engine, rows.read_all(), issued, series.seed)
    except CannotContinue as error:
        log.warning("Keys of earlier releases are used again, since %s.", error)
        return run.bounded(rows)
    return run.bounded_whole(write_release(tables, run.spec, Location(rows.location)))


@stage(SAMPLE)
def sample_more(run: Run, model: Model, request: Request) -> BoundedRef:
    """More rows from the model of the live release."""
    return run.bounded(drawn(run, model, request, "more rows", on_progress=Meter(SAMPLE).show))


def drawn(run: Run, model: Model, request: Request, purpose: str, **options: Any) -> TableRef:
    """With no seed in the request, each run's rows are new."""
    folder, (roots, where, asked) = run.workspace.rows / purpose.replace(" ", "-"), request
    seed = derive_seed(run.spec.seed, purpose, run.workspace.run_id if asked is None else asked)
    if not model.claim:  # Under epsilon, rows may follow from the source only through the model.
        seed = private_seed(seed, run.source.content)
    files = write_shard(model.engine, roots, folder, seed=seed, where=where, **options)
    return TableRef(location=str(folder), files=files)
