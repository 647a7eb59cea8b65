"""The work pools of a spec's deployments, and what each is told about their jobs."""

from contextlib import suppress
from typing import Any, NamedTuple

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from prefect_synth.tasks.runtime.home import DEPLOYED_HOME, home_path
from synth.errors import InputError
from synth.spec.operations import Pools
from synth.spec.whole import Spec

HEARTBEAT_SECONDS = 30  # The least that Prefect allows.


class Placement(NamedTuple):
    pool: str
    job_variables: dict[str, Any]


def check_pool_names(pools: Pools) -> None:
    for name in (pools.cpu, pools.gpu):
        if name.lower().startswith("prefect"):
            raise InputError(f"pools: Prefect keeps names such as {name!r} for itself. Rename it.")


def placements(client: SyncPrefectClient, spec: Spec) -> tuple[Placement, Placement]:
    """Where the spec's runs go, and where its trainings do. A missing pool is made."""
    environment = {
        DEPLOYED_HOME: str(home_path()),
        "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(HEARTBEAT_SECONDS),
        "DO_NOT_TRACK": "true",
    }
    for name in (spec.pools.cpu, spec.pools.gpu):
        template = ProcessWorker.get_default_base_job_template()
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(
                WorkPoolCreate(name=name, type="process", base_job_template=template)
            )
    variables = {"env": environment}
    return Placement(spec.pools.cpu, variables), Placement(spec.pools.gpu, variables)
