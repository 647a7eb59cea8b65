"""Draw rows from a model and stream them to Parquet, one file a shard."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import pyarrow as pa
import torch
from prefect import unmapped
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from prefect_synth.tasks.cluster import dask_runner
from prefect_synth.tasks.identity import private_seed
from prefect_synth.tasks.progress import Meter
from prefect_synth.tasks.references import ModelRef, SampledRef, Snapshot, TableRef, bounded
from prefect_synth.tasks.registry import download_live_model
from prefect_synth.tasks.shards import Sampling, sample_shard
from prefect_synth.tasks.stage import stage
from prefect_synth.tasks.workspace import Workspace
from synth import Synthesizer
from synth.release.store import ReleaseFolder
from synth.seeds import derive_seed
from synth.spec.whole import Spec
from synth.tables import check_limits, synthetic_schema, write_blocks

SAMPLE = "sample rows"


@stage(SAMPLE)
def sample(spec: Spec, source: Snapshot, model: ModelRef, workspace: Workspace) -> SampledRef:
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
        for shard in runner.map(cast(Any, sample_shard), shards):
            files.append(shard.result())
            meter.show(len(files) / job.shards)
    whole = TableRef(location=job.folder, files=files)
    return SampledRef(**dict(whole), sample=bounded(whole, spec.seed, spec.protection.min_rows))


@stage(SAMPLE)
def sample_champion(spec: Spec, rows: int, where: Sequence[str], seed: int | None) -> str:
    """A file of more rows from the live release's model. With no seed, each run's are new."""
    releases = ReleaseFolder(spec.out, spec.name)
    with tempfile.TemporaryDirectory() as scratch:
        folder, tags = download_live_model(releases, scratch)
        model = Synthesizer.load(folder, device=device_here(spec))
    check_limits("The sample", rows, len(model.schema), "Ask for fewer rows.")
    draw = derive_seed(spec.seed, "more rows", str(flow_run.id) if seed is None else seed)
    blocks = model.sample_blocks(rows, seed=private_seed(draw, tags["source_digest"]), where=where)
    file = releases.location / "samples" / f"{flow_run.id}.parquet"
    write_blocks(_metered(blocks, rows), synthetic_schema(model.schema), file)
    return str(file)


def device_here(spec: Spec) -> str:
    """The spec's device is the training worker's, which this machine may not have."""
    is_here = int(spec.device.partition(":")[2] or 0) < torch.cuda.device_count()
    return spec.device if is_here and not spec.dask else "cpu"


def _metered(blocks: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    meter, done = Meter(SAMPLE), 0
    for block in blocks:
        yield block
        done += block.num_rows
        meter.show(done / rows)
