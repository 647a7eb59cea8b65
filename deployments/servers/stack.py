"""`synth up`: Prefect, two workers and MLflow on one machine."""

import json
import os
import signal
import time
from contextlib import ExitStack, suppress

from filelock import FileLock, Timeout

from prefect_synth.deployments.pools import check_pool_names
from prefect_synth.deployments.servers.connection import STACK_FILE, STACK_LOCK, prefect_server
from prefect_synth.deployments.servers.service import HOST, Service, free_port
from prefect_synth.tasks.runtime.home import embedded_mlflow, home
from synth.errors import InputError
from synth.spec.operations import Pools
from synth.storage.location import Location

RELEASES_AT_ONCE = 4


def run_stack(port: int, pools: Pools) -> None:
    check_pool_names(pools)
    if pools.cpu == pools.gpu:
        raise InputError("Name two pools: releases would take every slot from their trainings.")
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home() / STACK_LOCK, timeout=1))
        except Timeout:
            raise InputError(f"`synth up` is already running over {home()}.") from None
        services = _start(stack, free_port(port), pools)
        while True:
            for service in services:
                service.check_alive()
            time.sleep(0.5)
    print("Stopped.")


def _start(stack: ExitStack, port: int, pools: Pools) -> list[Service]:
    """`stack` stops them in reverse order: the workers first, so that they can still report."""
    record = Location(home()) / STACK_FILE
    record.remove()
    services = []
    if not (mlflow := os.environ.get("MLFLOW_TRACKING_URI")):
        mlflow = f"http://{HOST}:{free_port(port + 1)}"
        migrating = stack.enter_context(ExitStack())
        migrating.enter_context(FileLock(home() / "mlflow.lock"))
        services.append(stack.enter_context(mlflow_server(port + 1)))
    prefect, server = stack.enter_context(prefect_server(port, {}, "prefect.flows", has_ui=True))
    if services:
        services[0].wait_for(f"{mlflow}/health")
        migrating.close()
    password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    environment = {"PREFECT_API_URL": f"{prefect}/api", "MLFLOW_TRACKING_URI": mlflow}
    environment |= {"PREFECT_API_AUTH_STRING": password} if password else {}
    for pool, limit in ((pools.gpu, 1), (pools.cpu, RELEASES_AT_ONCE)):
        services.append(stack.enter_context(worker(pool, limit, environment)))
    record.write(json.dumps({"prefect": prefect, "password": password, "mlflow": mlflow}))
    stack.callback(record.remove)
    print(f"Prefect  {prefect}\nMLflow   {mlflow}  (choose Model training, once)")
    print(f"Workers  {pools.cpu}, {pools.gpu}")
    print(f"Logs     {home() / 'logs'}\nCtrl-C stops them all.", flush=True)
    return [server, *services]


def mlflow_server(port: int) -> Service:
    store, artifacts = embedded_mlflow()
    command = ["mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", store, "--default-artifact-root", artifacts]
    for_llms = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    # Otherwise MLflow's assistant runs commands as this user, for any user of the machine.
    for_llms |= {"MLFLOW_ENABLE_ASSISTANT_SANDBOX": "true"}
    return Service("mlflow", [*command, "--no-serve-artifacts"], for_llms)


def worker(pool: str, limit: int, environment: dict[str, str]) -> Service:
    command = ["prefect", "worker", "start", "--pool", pool, "--type", "process"]
    command += ["--limit", str(limit), "--install-policy", "never"]
    settings = {
        "SYNTH_HOME": str(home()),
        "PREFECT_HOME": str(home() / "prefect"),
        "PREFECT_WORKER_QUERY_SECONDS": "1",
    }
    return Service(f"worker-{pool}", command, settings | environment)
