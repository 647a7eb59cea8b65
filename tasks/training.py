"""Fit the transformer and train the model. Both restart from files, and need only the storage."""

import logging
import time
from collections.abc import Callable

import torch
from pydantic import BaseModel, ConfigDict

from prefect_synth.tasks.identity import training_key
from prefect_synth.tasks.journal import Journal
from prefect_synth.tasks.progress import UPDATE_SECONDS, Meter
from prefect_synth.tasks.references import ModelRef, Snapshot, TableRef
from prefect_synth.tasks.stage import stage
from prefect_synth.tasks.workspace import Workspace
from synth import Synthesizer
from synth.progress import Progress
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.storage.lock import locked

log = logging.getLogger("synth.release")
TRAIN = "train the model"


class TrainingJob(BaseModel):
    """All that a worker on another machine needs."""

    model_config = ConfigDict(frozen=True)

    rows: TableRef
    transformer: ModelRef
    folder: str
    device: str
    checkpoint_seconds: float

    def journal(self) -> Journal:
        return Journal.read(Location(self.folder))

    def model(self) -> ModelRef | None:
        return ModelRef.find(Location(self.folder) / "model")


@stage("fit the transformer")
def fit_transformer(
    spec: Spec, source: Snapshot, rows: TableRef, workspace: Workspace
) -> TrainingJob:
    folder = workspace.training(training_key(spec, source.content))
    if not (transformer := ModelRef.find(folder / "transformer")):
        fitted = Synthesizer.from_spec(spec.overridden(device="cpu")).fit_transformer(rows.read())
        fitted.save(str(folder / "transformer"))
        transformer = ModelRef.seal(folder / "transformer")
    return TrainingJob(
        rows=rows,
        transformer=transformer,
        folder=str(folder),
        device=spec.device,
        checkpoint_seconds=spec.checkpoint_seconds,
    )


@stage(TRAIN)
def train(job: TrainingJob, check_wanted: Callable[[], None] = lambda: None) -> ModelRef:
    """Train here. `check_wanted` is called now and then, and raises to stop."""
    folder = Location(job.folder)
    with locked(folder / "lock"):  # A killed run's worker may not have noticed yet.
        check_wanted()
        if trained := job.model():
            log.info("This model is already trained.")
            return trained
        model = Synthesizer.load(job.transformer.checked(), device=job.device)
        if job.device == "auto" and not torch.cuda.is_available():
            log.info("There is no CUDA device here, so training runs on the CPU.")
        checkpoint = folder / "checkpoint.safetensors"
        if checkpoint.exists():
            log.info("Training resumes from its last checkpoint.")
        reporter = _Reporter(job, model.device, check_wanted)
        model.train(
            job.rows.read(),
            on_progress=reporter.report,
            checkpoint=str(checkpoint),
            checkpoint_seconds=job.checkpoint_seconds,
        )
        reporter.flush(1.0)
        (folder / "model").remove()
        model.save(str(folder / "model"))
        trained = ModelRef.seal(folder / "model")
        checkpoint.remove()
        return trained


class _Reporter:
    def __init__(self, job: TrainingJob, device: str, check_wanted: Callable[[], None]) -> None:
        self._folder, self._check_wanted = Location(job.folder), check_wanted
        self._journal = job.journal().model_copy(update={"device": device})
        self._meter = Meter(TRAIN)
        self._flushed_at = time.monotonic()

    def report(self, progress: Progress) -> None:
        self._journal.add(progress)
        self._meter.show(progress.fraction)
        if time.monotonic() - self._flushed_at > UPDATE_SECONDS:
            self._check_wanted()
            self.flush(progress.fraction)

    def flush(self, fraction: float) -> None:
        self._journal.fraction = fraction
        self._journal.write(self._folder)
        self._meter.show(fraction)
        self._flushed_at = time.monotonic()
