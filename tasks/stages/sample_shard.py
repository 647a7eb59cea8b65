"""One file of each table. Dask workers import this, and need only the storage and Prefect."""

from prefect import task
from prefect.cache_policies import NO_CACHE
from pydantic import BaseModel

from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.runtime.references import ModelRef
from prefect_synth.tasks.runtime.writing import write_shard
from synth.release.manifest import DataFile
from synth.storage.location import Location
from synth.synthesizer.engine import Engine


class Sampling(BaseModel):
    """What all shards of one sample share. It says nothing of who draws them."""

    model: ModelRef
    device: str
    roots: int
    seed: int
    shards: int
    folder: str
    shares: dict[str, dict[str, float]] = {}


@task(task_run_name="sample shard {index}", cache_policy=NO_CACHE, persist_result=False)
def sample_shard(job: Sampling, index: int) -> list[DataFile]:
    """The same files whoever writes them, and however often."""
    with plain_failures("sample a shard"):
        engine, shard = Engine.load(job.model.checked(), device=job.device), (index, job.shards)
        folder = Location(job.folder)
        return write_shard(engine, job.roots, folder, shard, seed=job.seed, shares=job.shares)
