"""`synth benchmark`: the benchmark flow in this process, or its cells on a Dask cluster."""

from typing import Annotated

from typer import Option

from prefect_synth.deployments.cli.options import Device, Epochs
from prefect_synth.deployments.cli.terminal import console, progress_bars
from synth.spec.benchmark import DEFAULT_MINUTES, BenchmarkSpec


def benchmark(
    data: Annotated[
        str | None, Option(metavar="DIR", help="A folder with the papers' tables and networks.")
    ] = None,
    models: Annotated[
        str, Option(metavar="M,...", help="Each is MODEL[:PRESET][:OPTION=VALUE]. [default: all]")
    ] = "",
    tables: Annotated[
        str, Option(metavar="T,...", help="Data sets by name, or your own Parquet, spec or BIF.")
    ] = "",
    max_minutes: Annotated[
        float, Option(help="A ceiling on each cell's training.")
    ] = DEFAULT_MINUTES,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The column to predict in your own table.")
    ] = None,
    seeds: Annotated[int, Option(help="How many seeds to run each cell with.")] = 1,
    epochs: Epochs = None,
    device: Device = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where results go. [default: under SYNTH_HOME]")
    ] = None,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the cells on this Dask scheduler.")
    ] = None,
) -> None:
    """Compare models, by the papers' evaluation or on your own table. It resumes."""
    keys = {"data": data, "models": _split(models), "tables": _split(tables), "target": target}
    budget = {"seeds": seeds, "max_minutes": max_minutes, "epochs": epochs}
    _run(BenchmarkSpec.parse({**keys, **budget, "device": device or "auto", "out": out}), dask)


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _run(spec: BenchmarkSpec, dask: str | None) -> None:
    from prefect_synth.deployments.servers.connection import prefect_api
    from prefect_synth.tasks.runtime.failures import plain_failures
    from synth.benchmark.datasets import find_datasets

    with plain_failures("run the benchmark"), progress_bars() as show:
        # A bad name or file need not wait for the servers.
        datasets = find_datasets(spec.tables, spec.data, spec.target)
        with prefect_api(meanwhile="prefect_synth.flows.benchmark"):
            from prefect_synth.flows.benchmark import benchmark as flow
            from prefect_synth.tasks.runtime.cluster import dask_runner
            from prefect_synth.tasks.runtime.progress import watcher

            if dask:
                flow = flow.with_options(task_runner=dask_runner(dask))
            else:
                watcher.set(show)
            result = flow(spec, datasets, in_parallel=bool(dask))
    console.print(result.leaderboard)
    console.print(f"Ran {result.ran} cells and reused {result.reused}. See {result.folder}")
