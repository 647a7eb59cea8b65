"""Runs a trial, and keeps finished cells so that none is run twice."""

import time
from collections.abc import Sequence
from typing import Literal

from pydantic import ValidationError

from synth.benchmark.datasets import Kind
from synth.benchmark.own_table import OwnTable
from synth.benchmark.paper_set import PaperSet
from synth.benchmark.trials import Trial
from synth.errors import InputError
from synth.progress import OnProgress, Progress
from synth.storage.location import Location
from synth.storage.stored import Stored


class Cell(Stored):
    """`points` are synthetic rows of a Gaussian set, for its plot. `run_id` is MLflow's.

    `steps` and `losses` are the last that training reported. `refusal` is the gate's, in words.
    """

    format: Literal[1] = 1
    key: str
    dataset: str
    kind: Kind
    digest: str
    model: str
    seed: int
    max_minutes: float | None = None
    epochs: int | None = None
    steps: int = 0
    losses: dict[str, float] = {}
    fit_seconds: float = 0.0
    fit_cpu_seconds: float = 0.0
    finished_at: float
    scores: dict[str, float]
    points: tuple[tuple[float, float], ...] = ()
    refusal: str = ""
    run_id: str | None = None


def run_trial(trial: Trial, on_progress: OnProgress | None = None) -> Cell:
    subject = OwnTable(trial.spec) if trial.dataset.spec else PaperSet(trial)
    seconds, cpu_seconds, last = 0.0, 0.0, Progress(0.0, 0, {})

    def note(progress: Progress) -> None:
        nonlocal last
        last = progress
        if on_progress:
            on_progress(progress)

    model = None
    if trial.fit:
        _ = subject.split  # Reading the source is no part of the fit's time.
        started, cpu_started = time.monotonic(), time.process_time()
        model = subject.fit(note)
        seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
    return Cell(
        key=trial.key,
        dataset=trial.dataset.name,
        kind=trial.dataset.kind,
        digest=trial.dataset.digest,
        model=trial.model,
        seed=trial.seed,
        max_minutes=trial.fit.max_minutes if trial.fit else None,
        epochs=trial.fit.epochs if trial.fit else None,
        steps=last.step,
        losses=dict(last.losses),
        fit_seconds=seconds,
        fit_cpu_seconds=cpu_seconds,
        **subject.examined(model)._asdict(),
        finished_at=time.time(),
    )


class CellStore:
    """One JSON file a cell, under `folder`/cells."""

    def __init__(self, folder: str | Location) -> None:
        self._folder = Location(folder) / "cells"

    def get(self, trial: Trial) -> Cell | None:
        file = self._folder / f"{trial.key}.json"
        return _read(file) if file.exists() else None

    def put(self, cell: Cell) -> Cell:
        (self._folder / f"{cell.key}.json").write(cell.model_dump_json())
        return cell

    def all(self) -> list[Cell]:
        """Oldest first."""
        stored = (_read(file) for file in self._folder.children() if file.name.endswith(".json"))
        return sorted(stored, key=lambda cell: cell.finished_at)

    def board(self, trials: Sequence[Trial]) -> list[Cell]:
        """The cells of `trials`, and the newest of each other model and seed on the same data."""
        keys, data = {t.key for t in trials}, {(t.dataset.name, t.dataset.digest) for t in trials}
        stored = sorted(self.all(), key=lambda cell: cell.key in keys)
        chosen = {(c.dataset, c.model, c.seed): c for c in stored if (c.dataset, c.digest) in data}
        return list(chosen.values())


def _read(file: Location) -> Cell:
    try:
        return Cell.model_validate_json(file.read())
    except ValidationError:
        raise InputError(f"{file} is not a cell that this version reads. Delete it.") from None
