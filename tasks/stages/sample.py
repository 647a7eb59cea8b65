"""Draw a release's rows and stream them to Parquet, one file a shard."""

import math

from prefect import unmapped
from prefect.task_runners import ThreadPoolTaskRunner

from prefect_synth.tasks.runtime.cluster import dask_runner
from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.references import BoundedRef, ModelRef, Snapshot, TableRef, bounded
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.sample_shard import SAMPLE, Sampling, sample_shard
from synth.spec.whole import Spec


@stage(SAMPLE)
def sample(spec: Spec, source: Snapshot, model: ModelRef, workspace: Workspace) -> BoundedRef:
    rows = spec.rows or source.rows
    job = Sampling(
        model=model,
        device=device_here(spec),
        rows=rows,
        seed=private_seed(spec.seed, source.content),
        shards=math.ceil(rows / spec.shard_rows),
        folder=str(workspace.rows / "output"),
    )
    meter, files = Meter(SAMPLE), []
    with dask_runner(spec.dask) if spec.dask else ThreadPoolTaskRunner(max_workers=1) as runner:
        shards = {"job": unmapped(job), "index": range(job.shards)}
        for shard in runner.map(sample_shard, shards):  # type: ignore[arg-type]
            files.append(shard.result())
            meter.show(len(files) / job.shards)
    whole = TableRef(location=job.folder, files=files)
    return BoundedRef(**dict(whole), subset=bounded(whole, spec.seed, spec.protection.min_rows))
