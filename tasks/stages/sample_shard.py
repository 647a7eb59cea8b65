"""One file of a release. Dask workers import this, and need only the storage and Prefect."""

from prefect import task
from prefect.cache_policies import NO_CACHE
from pydantic import BaseModel

from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.runtime.references import ModelRef, write_part
from synth import Synthesizer
from synth.release.manifest import DataFile
from synth.storage.location import Location
from synth.tables import synthetic_schema

SAMPLE = "sample rows"


class Sampling(BaseModel):
    """What all shards of one sample share. It says nothing of who draws them."""

    model: ModelRef
    device: str
    rows: int
    seed: int
    shards: int
    folder: str


@task(task_run_name="sample shard {index}", cache_policy=NO_CACHE, persist_result=False)
def sample_shard(job: Sampling, index: int) -> DataFile:
    """The same file whoever writes it, and however often."""
    with plain_failures("sample a shard"):
        model = Synthesizer.load(job.model.checked(), device=job.device)
        blocks = model.sample_blocks(job.rows, seed=job.seed, shard=(index, job.shards))
        return write_part(blocks, synthetic_schema(model.schema), Location(job.folder), index)
