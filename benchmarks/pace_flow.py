"""The part of pace.py that runs as a flow: one training, then sampling on Dask."""

import time
from dataclasses import replace
from pathlib import Path

from prefect import flow

from prefect_synth.flows.learning import learn
from prefect_synth.tasks.runtime.progress import watcher
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.load import load
from prefect_synth.tasks.stages.open_record import recorded
from prefect_synth.tasks.stages.recall_series import Series
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.stages.sample import sample
from synth.spec.whole import Spec

DASK_ROWS, SHARD_ROWS = 2**20, 2**18


@flow(persist_result=False)
def train_and_time_dask(adult: Path) -> None:
    spec = Spec.parse({"source": str(adult), "target": "income"})
    with claimed(spec) as workspace:
        source = load(spec, spec.today(), workspace)
        with recorded(spec, spec.today(), source, workspace) as run:
            _, model = learn(run)
        one, two = (on_dask(workers, run, model) for workers in (1, 2))
        for title, a, b in zip(("Shards", "With the subset to score"), one, two, strict=True):
            print(f"{title}: {a:.1f} s on one worker, {b:.1f} s on two, {a / b:.2f} times")


def on_dask(workers: int, run: Run, model: Model) -> list[float]:
    """Seconds until the last shard is written, and until a subset of them has been drawn too."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    ends: list[float] = []
    watcher.set(lambda stage, done: ends.append(time.monotonic()) if done == 1 else None)
    with LocalCluster(n_workers=workers, **options) as cluster:
        # The first round is not counted: a standing cluster has imported the package already.
        for rows, shard_rows in ((workers * 2**16, 2**16), (DASK_ROWS, SHARD_ROWS)):
            keys = {"dask": cluster.scheduler_address, "rows": rows, "shard_rows": shard_rows}
            spec, started = run.spec.overridden(**keys), time.monotonic()
            sample(replace(run, spec=spec), model, Series(run.private_seed))
            (run.workspace.rows / "output").remove()
    return [end - started for end in ends[-2:]]
