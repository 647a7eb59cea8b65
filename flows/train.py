"""Training alone, for a worker on the GPU pool."""

from functools import partial
from uuid import UUID

from prefect import flow
from prefect.states import Cancelled, Completed, State

from prefect_synth.tasks import training
from prefect_synth.tasks.handoff import AbandonedError, check_running


@flow(name="train", persist_result=False, retries=0)
def train(job: training.TrainingJob, release_run: UUID) -> State:
    """Train a release's model. Releases start this; it is not for running by hand."""
    try:
        training.train(job, partial(check_running, release_run))
    except AbandonedError as error:
        return Cancelled(message=str(error))
    return Completed(message=f"Trained on {job.journal().device}.")
