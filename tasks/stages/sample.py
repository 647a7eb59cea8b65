"""Draw rows and stream them to Parquet, in the run's private folder."""

import math
from typing import Any

from prefect import unmapped
from prefect.task_runners import ThreadPoolTaskRunner

from prefect_synth.tasks.runtime.cluster import dask_runner
from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.references import BoundedRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.writing import write_shard
from prefect_synth.tasks.stages.fetch_champion import Request
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.stages.sample_shard import Sampling, sample_shard
from synth.seeds import derive_seed

SAMPLE = "sample rows"


@stage(SAMPLE)
def sample(run: Run, model: Model) -> BoundedRef:
    """A release's rows, one file a shard."""
    spec, roots = run.spec, model.roots_to_draw(run)
    job = Sampling(
        model=model.folder,
        device=device_here(spec),
        roots=roots,
        seed=derive_seed(spec.seed, model.folder.sha256) if model.claim else run.private_seed,
        shards=min(roots, math.ceil(roots * model.engine.rows_per_root / spec.shard_rows)),
        folder=str(run.workspace.rows / "output"),
    )
    meter, files = Meter(SAMPLE), []
    with dask_runner(spec.dask) if spec.dask else ThreadPoolTaskRunner(max_workers=1) as runner:
        given = {"job": unmapped(job), "index": range(job.shards)}
        for done, shard in enumerate(runner.map(sample_shard, given), 1):  # type: ignore[arg-type]
            files += shard.result()
            meter.show(done / job.shards)
    return run.bounded(TableRef(location=job.folder, files=files))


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
