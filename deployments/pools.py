"""The work pools of a spec's deployments, and what each is told about their jobs."""

import os
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import WorkPool
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.workers.process import ProcessWorker

from prefect_synth.deployments.templates import Job
from prefect_synth.tasks.runtime.home import DEPLOYED_HOME, home_path
from prefect_synth.tasks.runtime.lasting import (
    ARTIFACTS,
    MLFLOW,
    PROCESS,
    check_lasting,
    is_lasting,
    stores,
)
from synth.errors import InputError
from synth.spec.base import without_password
from synth.spec.operations import Pools
from synth.spec.whole import Spec
from synth.storage.location import Location

HEARTBEAT_SECONDS = 30  # The least that Prefect allows.
_EVERY_JOB = {"PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(HEARTBEAT_SECONDS), "DO_NOT_TRACK": "true"}


class Placement(NamedTuple):
    pool: str
    job_variables: dict[str, Any]


def check_pool_names(pools: Pools) -> None:
    for name in (pools.cpu, pools.gpu):
        if name.lower().startswith("prefect"):
            raise InputError(f"pools: Prefect keeps names such as {name!r} for itself. Rename it.")


def check_pools(spec: Spec) -> None:
    """Raise for job variables that a pool would not use, and for jobs that would lose state."""
    check_pool_names(spec.pools)
    with get_client(sync_client=True) as client:
        (cpu, release), (gpu, training) = _jobs(client, spec)
    release.check("pools.job_variables.cpu")
    training.check("pools.job_variables.gpu")
    places = stores(spec, release.environment())
    if cpu.type != PROCESS:
        check_lasting(cpu.name, places, release.is_mounted)
        if not is_lasting(spec.source, release.is_mounted):
            print(f"Warning: no volume of {cpu.name!r} has the source.", file=sys.stderr)
    if gpu.type != PROCESS:  # A training is told where its files are, and needs nothing else.
        files = {what: where for what, where in places.items() if what.startswith(ARTIFACTS)}
        check_lasting(gpu.name, files, training.is_mounted)


def placements(client: SyncPrefectClient, spec: Spec) -> tuple[Placement, Placement]:
    """Where the spec's runs go, and where its trainings do. A missing pool is made."""
    jobs = _jobs(client, spec)
    for pool, _ in jobs:
        if isinstance(pool, WorkPoolCreate):
            with suppress(ObjectAlreadyExists):
                client.create_work_pool(pool)
    cpu, gpu = (Placement(pool.name, job.variables) for pool, job in jobs)
    return cpu, gpu


def _jobs(client: SyncPrefectClient, spec: Spec) -> list[tuple[WorkPool | WorkPoolCreate, Job]]:
    cpu, gpu = _pool(client, spec.pools.cpu), _pool(client, spec.pools.gpu)
    # A process has its worker's environment. Any other job has only what it is given.
    inherited = [MLFLOW] * (cpu.type != PROCESS) + [ARTIFACTS] * ({cpu.type, gpu.type} != {PROCESS})
    given = spec.pools.job_variables
    return [(cpu, _job(cpu, given.cpu, inherited)), (gpu, _job(gpu, given.gpu, []))]


def _pool(client: SyncPrefectClient, name: str) -> WorkPool | WorkPoolCreate:
    try:
        return client.read_work_pool(name)
    except ObjectNotFound:
        template = ProcessWorker.get_default_base_job_template()
        return WorkPoolCreate(name=name, type=PROCESS, base_job_template=template)


def _job(pool: WorkPool | WorkPoolCreate, given: dict[str, Any], inherited: list[str]) -> Job:
    """The `inherited` variables come from this shell, unless the pool or the spec sets them."""
    known = Job(pool.base_job_template, given).environment()
    added = {name: _shown(name) for name in inherited if os.environ.get(name) and name not in known}
    home = {DEPLOYED_HOME: str(home_path())} if pool.type == PROCESS else {}
    environment = home | added | given.get("env", {}) | _EVERY_JOB
    return Job(pool.base_job_template, given | {"env": environment})


def _shown(name: str) -> str:
    """A variable of this shell, as everyone who can read the deployment will see it."""
    try:
        value = without_password(os.environ[name])
    except ValueError:
        raise InputError(f"{name} holds a password, which Prefect would show. Remove it.") from None
    return str(Location(value)) if name == ARTIFACTS and "://" not in value else value
