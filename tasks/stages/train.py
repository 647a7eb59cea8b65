"""Train the model. It restarts from files, and needs only the storage."""

import logging
from collections.abc import Callable

from prefect_synth.tasks.runtime.job import TrainingJob
from prefect_synth.tasks.runtime.journal import TRAIN, Reporter
from prefect_synth.tasks.runtime.references import ModelRef
from prefect_synth.tasks.runtime.stage import stage
from synth.storage.location import Location
from synth.storage.lock import locked
from synth.synthesizer.engine import Engine

log = logging.getLogger("synth.release")


@stage(TRAIN)
def train(job: TrainingJob, check_wanted: Callable[[], None] = lambda: None) -> ModelRef:
    """Train here. `check_wanted` is called now and then, and raises to stop."""
    folder = Location(job.folder)
    with locked(folder / "lock"):  # A killed run's worker may not have noticed yet.
        check_wanted()
        if trained := job.model():
            log.info("This model is already trained.")
            return trained
        model = Engine.load(job.transformer.checked(), device=job.device)
        if job.device == "auto" and model.device == "cpu":
            log.info("There is no CUDA device here, so training runs on the CPU.")
        checkpoint = folder / "checkpoint.safetensors"
        if _checkpoints(folder):
            log.info("Training resumes from its last checkpoint.")
        reporter = Reporter(folder, model.device, check_wanted)
        model.train(
            job.rows.read_all(),
            on_progress=reporter.report,
            checkpoint=str(checkpoint),
            checkpoint_seconds=job.checkpoint_seconds,
        )
        reporter.flush(1.0)
        trained = ModelRef.save(model, folder / "model")
        for file in _checkpoints(folder):
            file.remove()
        return trained


def _checkpoints(folder: Location) -> list[Location]:
    """A database has one for each table."""
    return [file for file in folder.children() if file.name.startswith("checkpoint")]
