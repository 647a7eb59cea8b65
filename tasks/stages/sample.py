"""Draw a release's rows and stream them to Parquet, one file a shard."""

import math

from prefect import unmapped
from prefect.task_runners import ThreadPoolTaskRunner

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.cluster import dask_runner
from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.references import BoundedRef, ModelRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.sample_shard import SAMPLE, Sampling, sample_shard


@stage(SAMPLE)
def sample(method: Method, model: ModelRef, workspace: Workspace) -> BoundedRef:
    spec = method.spec
    job = Sampling(
        model=model,
        device=device_here(spec),
        rows=method.count,
        seed=method.sampling_seed(model),
        shards=min(method.count, math.ceil(method.count * method.rows_each / spec.shard_rows)),
        folder=str(workspace.rows / "output"),
    )
    meter, files = Meter(SAMPLE), []
    with dask_runner(spec.dask) if spec.dask else ThreadPoolTaskRunner(max_workers=1) as runner:
        given = {"job": unmapped(job), "index": range(job.shards)}
        for done, shard in enumerate(runner.map(sample_shard, given), 1):  # type: ignore[arg-type]
            files += shard.result()
            meter.show(done / job.shards)
    return method.with_subset(TableRef(location=job.folder, files=files))
