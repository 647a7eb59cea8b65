"""The benchmark's stages: run a cell, record it, and write the leaderboard."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from prefect_synth.tasks.runtime.failures import plain_failures
from prefect_synth.tasks.runtime.progress import report
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import Record, client
from synth.benchmark.cells import Cell, CellStore, run_trial
from synth.benchmark.leaderboard import leaderboard
from synth.benchmark.plots import scatter_plots
from synth.benchmark.trials import Trial
from synth.storage.location import Location

EXPERIMENT = "synth benchmark"
LEADERBOARD = "leaderboard.md"
PLOTS = "gaussians.png"


@task(name="run a cell", task_run_name="{trial}", cache_policy=NO_CACHE, persist_result=False)
def run_cell(trial: Trial, folder: str) -> Cell:
    """Stored at once, so that nothing which fails later costs its training."""
    name = str(trial)
    report(name, 0.0)
    with plain_failures("run the cell"):
        cell = run_trial(trial, lambda progress: report(name, 0.95 * progress.fraction))
        CellStore(folder).put(cell)
    report(name, 1.0)
    return cell


@stage("record a cell")
def record_cell(trial: Trial, cell: Cell, folder: str) -> None:
    record = Record.start(EXPERIMENT, str(trial), {"kind": cell.kind})
    params = cell.model_dump(
        include={"dataset", "digest", "model", "seed", "max_minutes", "epochs"}
    )
    options = trial.fit.settings.model_dump() if trial.fit else {}
    record.log_params(params | {f"options.{key}": value for key, value in options.items()})
    record.log_metrics(cell.scores | {"fit_seconds": cell.fit_seconds})
    record.end("FINISHED")
    CellStore(folder).put(cell.model_copy(update={"run_id": record.run_id}))


@stage("write the leaderboard")
def write_leaderboard(trials: Sequence[Trial], folder: str) -> str:
    cells = CellStore(folder).board(trials)
    text, plots = leaderboard(cells), scatter_plots(cells)
    files = {LEADERBOARD: text.encode()} | ({PLOTS: plots} if plots else {})
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
            (Location(scratch) / name).copy_to(Location(folder) / name)
        record = Record.start(EXPERIMENT, "leaderboard", {})
        client().log_artifacts(record.run_id, scratch)
    record.end("FINISHED")
    create_markdown_artifact(text, "benchmark-leaderboard", "Leaderboard")
    return text
