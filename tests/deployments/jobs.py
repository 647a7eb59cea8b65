"""The jobs that Prefect's own workers render, and the example pools and specs to render."""

import asyncio
import uuid
from pathlib import Path

import yaml
from prefect import get_client
from prefect.deployments import run_deployment

EXAMPLES = Path(__file__).parents[2] / "deployments" / "examples"


def example_pools(name):
    return yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())["pools"]


def queued(flow, table):
    job = {"rows": {"location": "", "files": []}, "transformer": {"location": "", "sha256": ""}}
    job |= {"folder": "", "device": "cuda", "checkpoint_seconds": 1}
    given = {"job": job, "release_run": str(uuid.uuid4())} if flow == "train" else {}
    return run_deployment(f"{flow}/{table}", parameters=given, timeout=0)


def rendered(worker, run_id):
    """The configuration that a worker of this class would start the run with."""

    async def render():
        async with get_client() as client:
            run = await client.read_flow_run(run_id)
            pool = await client.read_work_pool(run.work_pool_name)
            return await worker.job_configuration.resolve_for_flow_run(
                run, client=client, work_pool=pool, worker_name="tests"
            )

    return asyncio.run(render())


def container_of(manifest):
    (container,) = manifest["spec"]["template"]["spec"]["containers"]
    return container | {"env": {one["name"]: one["value"] for one in container["env"]}}
