"""Runs a trial, and keeps finished cells so that none is run twice."""

import time
from collections.abc import Callable, Sequence
from typing import Literal

import pyarrow as pa
from pydantic import ValidationError

from synth.benchmark.datasets import Kind
from synth.benchmark.mixtures import points_of
from synth.benchmark.paper_efficacy import MAX_ROWS, paper_efficacy
from synth.benchmark.protocols import PROTOCOLS
from synth.benchmark.trials import Trial
from synth.columns.people import people_of
from synth.dataset.split import split_holdout
from synth.dataset.subset import bounded_subset
from synth.errors import InputError
from synth.gate import judge
from synth.metrics.scorecard import score
from synth.progress import OnProgress, Progress
from synth.seeds import derive_rng, derive_seed
from synth.sources.opening import read_table
from synth.sources.parquet import ParquetSource
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.storage.stored import Stored
from synth.synthesizer import Synthesizer

ORACLE_ROWS = 10_000
PLOTTED_ROWS = 2_000

Examine = Callable[[pa.Table], dict[str, float]]


class Cell(Stored):
    """`points` are synthetic rows of a Gaussian set, for its plot. `run_id` is MLflow's.

    `steps` and `losses` are the last that training reported.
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
    run_id: str | None = None


def run_trial(trial: Trial, on_progress: OnProgress | None = None) -> Cell:
    train, examine = _pose(trial)
    rows, seconds, cpu_seconds = train, 0.0, 0.0
    last = Progress(0.0, 0, {})

    def note(progress: Progress) -> None:
        nonlocal last
        last = progress
        if on_progress:
            on_progress(progress)

    if trial.fit:
        started, cpu_started = time.monotonic(), time.process_time()
        model = Synthesizer.from_spec(trial.fit).fit(train, on_progress=note)
        seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
        rows = model.sample(min(len(train), MAX_ROWS), seed=trial.seed)
    is_plotted = trial.dataset.kind == "mixture"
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
        scores=examine(rows),
        points=points_of(rows[:PLOTTED_ROWS]).round(2).tolist() if is_plotted else (),
        finished_at=time.time(),
    )


def _pose(trial: Trial) -> tuple[pa.Table, Examine]:
    """The rows to train on, and what scores the rows that a model makes from them."""
    dataset = trial.dataset
    seed = derive_seed(trial.seed, "evaluation") % 2**32
    if dataset.spec:
        spec = dataset.spec
        table = bounded_subset(ParquetSource(dataset.location), 0, spec.protection.min_rows)
        train, test = split_holdout(table, spec.holdout, seed, people_of(table, spec.protection))
        return train, lambda rows: _own_scores(spec, train, test, rows, seed)
    if dataset.kind == "paper":
        protocol = PROTOCOLS[dataset.name]
        train, test = protocol.split(dataset.name, read_table(dataset.location), seed)
        return train, lambda rows: _under(
            "efficacy", paper_efficacy(protocol, train, test, rows, seed)
        )
    oracle, rng = dataset.oracle(), derive_rng(seed, dataset.name)
    train, test = oracle.sample(ORACLE_ROWS, rng), oracle.sample(ORACLE_ROWS, rng)
    return train, lambda rows: _under("likelihood", oracle.fitness(rows, test, seed))


def _under(group: str, scores: dict[str, float]) -> dict[str, float]:
    return {f"{group}/{name}": value for name, value in scores.items()}


def _own_scores(
    spec: Spec, train: pa.Table, holdout: pa.Table, rows: pa.Table, seed: int
) -> dict[str, float]:
    """A release's scores. For real rows, the figure that stands beside each."""
    card = score(
        train,
        holdout,
        rows,
        columns=spec.columns,
        protection=spec.protection,
        target=spec.target,
        seed=seed,
    )
    if card.unscored:
        raise InputError(f"{spec.name} cannot be scored: {'; '.join(card.unscored.values())}.")
    scores = card.metrics()
    if rows is train:
        return {name: scores[f"{name}_real"] for name in scores if f"{name}_real" in scores}
    return scores | {"gate/passed": float(judge(card, spec.gate).passed)}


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
