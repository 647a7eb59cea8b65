"""Hand training to another work pool, and make sure that neither side outlives the other."""

import logging
import time
from contextlib import suppress
from typing import Any, cast
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.objects import WorkerStatus
from prefect.deployments import run_deployment
from prefect.runtime import flow_run
from prefect.states import Cancelled, Cancelling, State

from prefect_synth.tasks.runtime.job import TrainingJob
from prefect_synth.tasks.runtime.journal import TRAIN
from prefect_synth.tasks.runtime.progress import UPDATE_SECONDS, Meter
from prefect_synth.tasks.runtime.references import ModelRef
from prefect_synth.tasks.runtime.stage import stage
from synth.errors import OutageError, SynthError
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")
MIN_START_MINUTES = 10


class AbandonedError(SynthError):
    """The release that asked for this training has ended."""


@stage(TRAIN)
def train_on_pool(spec: Spec, job: TrainingJob) -> ModelRef:
    """Run the deployment train/NAME. A lost worker is an outage: the retry resumes its work."""
    if trained := job.model():
        log.info("This model is already trained.")
        return trained
    parameters = {"job": job.model_dump(mode="json"), "release_run": flow_run.id}
    child = cast(FlowRun, run_deployment(f"train/{spec.name}", parameters=parameters, timeout=0))
    with get_client(sync_client=True) as client:
        try:
            state = _wait(client, child, job, spec.pools.wait_minutes)
        finally:
            _cancel(client, child.id)
    if state.is_crashed():
        raise OutageError(f"The training run {child.name} crashed. {state.message}")
    if not state.is_completed() or not (trained := job.model()):
        raise SynthError(f"The training run {child.name} ended {state.name}. {state.message}")
    if (device := job.journal().device) == "cpu" and job.device == "auto":
        log.warning("The %r worker has no CUDA device, and used its CPU.", child.work_pool_name)
    else:
        log.info("The %r worker trained on %s.", child.work_pool_name, device)
    return trained


def check_running(release_run: UUID) -> None:
    """Raise if that run has ended. While Prefect is away, training goes on."""
    state = None
    with suppress(Exception), get_client(sync_client=True) as client:
        state = client.read_flow_run(release_run).state
    if state and (state.is_final() or state.is_cancelling()):
        raise AbandonedError(f"The release that asked for this training is {state.name}.")


def _wait(client: SyncPrefectClient, child: FlowRun, job: TrainingJob, minutes: float) -> State:
    """The child's final state. A busy worker is waited for; an absent one only for `minutes`."""
    meter, pool, worker_seen = Meter(TRAIN), str(child.work_pool_name), time.monotonic()
    pending_since = started = worker_seen
    while True:
        state = client.read_flow_run(child.id).state
        assert state
        meter.show(job.journal().fraction)
        if state.is_final():
            return state
        if not state.is_pending():
            pending_since = time.monotonic()
        elif time.monotonic() - pending_since > 60 * max(minutes, MIN_START_MINUTES):
            raise OutageError(f"A {pool!r} worker took the training run, and never started it.")
        if not state.is_scheduled() or _has_live_worker(client, pool):
            worker_seen = time.monotonic()
        elif time.monotonic() - worker_seen > 60 * minutes:
            raise SynthError(
                f"The work pool {pool!r} had no live worker for {minutes:g} minutes. "
                f"Start one with: prefect worker start --pool {pool!r}"
            )
        # Seldom during a long training, and often enough that a short one is not waited out.
        time.sleep(min(UPDATE_SECONDS, 0.25 + (time.monotonic() - started) / 100))


def _has_live_worker(client: SyncPrefectClient, pool: str) -> bool:
    workers = client.read_workers_for_work_pool(pool)
    is_online = any(worker.status == WorkerStatus.ONLINE for worker in workers)
    return is_online and not client.read_work_pool(pool).is_paused


def _cancel(client: SyncPrefectClient, run_id: UUID) -> None:
    with suppress(Exception):  # The child also watches its parent, and stops by itself.
        state = client.read_flow_run(run_id).state
        if state and not state.is_final():
            stop: Any = Cancelling if state.is_running() else Cancelled
            client.set_flow_run_state(run_id, stop(message="Its release has ended."), force=True)
