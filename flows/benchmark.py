"""Every model on every data set, scored as in the CTGAN and OCT-GAN papers."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from prefect import flow

from prefect_synth.tasks.runtime.home import artifacts
from prefect_synth.tasks.stages.benchmark import record_cell, run_cell, write_leaderboard
from synth.benchmark.cells import Cell, CellStore
from synth.benchmark.datasets import BenchmarkSet
from synth.benchmark.trials import Trial, plan_trials
from synth.errors import SynthError
from synth.spec.benchmark import BenchmarkSpec
from synth.storage.location import Location


class Benchmarked(NamedTuple):
    leaderboard: str
    folder: str
    ran: int
    reused: int


@flow(name="benchmark", persist_result=False, retries=0)
def benchmark(
    spec: BenchmarkSpec, datasets: list[BenchmarkSet], in_parallel: bool = False
) -> Benchmarked:
    """A finished cell is not run again. One that fails does not stop the others.

    `in_parallel` maps the cells over the flow's task runner. Without it they take turns, so that
    each has the machine to itself for its time budget.
    """
    folder = str(Location(spec.out) if spec.out else artifacts() / "benchmark")
    trials, store = plan_trials(spec, datasets), CellStore(folder)
    waiting = []
    for trial in trials:
        if not (cell := store.get(trial)):
            waiting.append(trial)
        elif not cell.run_id:
            record_cell(trial, cell, folder)
    failures = []
    for trial, outcome in zip(waiting, _outcomes(waiting, folder, in_parallel), strict=True):
        if isinstance(outcome, Cell):
            record_cell(trial, outcome, folder)
        else:
            failures.append(f"{trial}: {outcome}")
    text = write_leaderboard(trials, folder)
    if failures:
        summary = f"{len(failures)} of {len(trials)} cells failed; the rest are in {folder}."
        raise SynthError("\n".join([summary, *failures]))
    return Benchmarked(text, folder, len(waiting), len(trials) - len(waiting))


def _outcomes(trials: list[Trial], folder: str, in_parallel: bool) -> Iterator[object]:
    """Each trial's cell, or else its error."""
    runs: Iterable[Any]
    if in_parallel and trials:
        runs = run_cell.map(trials, folder)
    else:
        runs = (run_cell(trial, folder, return_state=True) for trial in trials)
    return (run.result(raise_on_failure=False) for run in runs)
