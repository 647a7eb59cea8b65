"""Training alone, for a worker on the GPU pool."""

from functools import partial
from uuid import UUID

from prefect import flow
from prefect.states import Cancelled, Completed, State

from prefect_synth.tasks.runtime.job import TrainingJob
from prefect_synth.tasks.stages.train import train as train_here
from prefect_synth.tasks.stages.train_on_pool import AbandonedError, check_running


@flow(name="train", persist_result=False, retries=0)
def train(job: TrainingJob, release_run: UUID) -> State:
    """Train a release's model. Releases start this; it is not for running by hand."""
    try:
        train_here(job, partial(check_running, release_run))
    except AbandonedError as error:
        return Cancelled(message=str(error))
    return Completed(message=f"Trained on {job.journal().device}.")
