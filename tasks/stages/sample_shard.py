"""One file of each table. Dask workers import this, and need only the storage and Prefect."""

from prefect import task
from prefect.cache_policies import NO_CACHE
from pydantic import BaseModel

from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.runtime.references import ModelRef, part_path
from prefect_synth.tasks.runtime.writing import is_database, write_sample
from synth.release.manifest import DataFile
from synth.storage.location import Location
from synth.synthesizer.opening import load_model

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
def sample_shard(job: Sampling, index: int) -> list[DataFile]:
    """The same files whoever writes them, and however often."""
    with plain_failures("sample a shard"):
        model, folder = load_model(job.model.checked(), device=job.device), Location(job.folder)

        def path(table: str) -> str:
            return part_path(table, is_database(model), index)

        written = write_sample(
            model,
            job.rows,
            lambda table: folder / path(table),
            seed=job.seed,
            shard=(index, job.shards),
        )
        files = []
        for table, rows in written.items():
            if rows or index == 0:
                files.append(
                    DataFile(path=path(table), sha256=(folder / path(table)).sha256(), rows=rows)
                )
            else:  # such as a public table, which the first shard holds whole
                (folder / path(table)).remove()
        return files
