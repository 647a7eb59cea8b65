"""`synth up` in a process of its own, driven the way an operator would."""

import os
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from prefect_synth.deployments.servers.service import HOST, free_port
from tests.harness import Project, wait_until

SYNTH = [sys.executable, "-P", "-m", "prefect_synth.deployments.cli"]
PASSWORD = "operator:" + uuid.uuid4().hex
FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


class Stack:
    def __init__(self, home, port):
        self.home, self.url, self.mlflow = (
            home,
            f"http://{HOST}:{port}",
            f"http://{HOST}:{port + 1}",
        )
        self.password = PASSWORD
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_API")}
        self.environment |= {"SYNTH_HOME": str(home), "PREFECT_SERVER_API_AUTH_STRING": PASSWORD}
        self.api = httpx.Client(
            base_url=f"{self.url}/api", auth=tuple(PASSWORD.split(":")), trust_env=False, timeout=60
        )

    def call(self, path, **body):
        """POST with a body, or else GET."""
        response = self.api.request("POST" if body else "GET", path, json=body or None)
        return response.raise_for_status().json()

    def synth(self, *arguments, **environment):
        command = [*SYNTH, *map(str, arguments)]
        return subprocess.check_output(command, env=self.environment | environment, text=True)

    def deployment(self, name):
        return self.call(f"/deployments/name/{name}")

    def submit(self, name, **parameters):
        path = f"/deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.call(path, parameters=parameters)["id"]

    def runs(self, name):
        """Those of a deployment that are due, oldest first."""
        runs = self.call(
            "/flow_runs/filter",
            deployments={"id": {"any_": [self.deployment(name)["id"]]}},
            sort="EXPECTED_START_TIME_ASC",
        )
        return [run for run in runs if run["start_time"] or not run["auto_scheduled"]]

    def final_state(self, run_id):
        wait_until(lambda: self.call(f"/flow_runs/{run_id}")["state_type"] in FINAL, 600)
        return self.call(f"/flow_runs/{run_id}")["state"]

    def shown(self, run_id):
        """The artifacts on a run's page, by title."""
        artifacts = self.call("/artifacts/filter", flow_runs={"id": {"any_": [run_id]}})
        return {artifact["description"]: artifact["data"] for artifact in artifacts}

    def logs(self, run_id):
        lines = self.call("/logs/filter", logs={"flow_run_id": {"any_": [run_id]}})
        return "\n".join(line["message"] for line in lines)

    @contextmanager
    def worker(self, pool, home, **environment):
        """A worker as on another machine: it has a home of its own, and knows the two servers."""
        own = {
            "SYNTH_HOME": str(home),
            "PREFECT_HOME": str(home),
            "PREFECT_API_URL": f"{self.url}/api",
            "PREFECT_API_AUTH_STRING": PASSWORD,
            "PREFECT_WORKER_QUERY_SECONDS": "1",
            "MLFLOW_TRACKING_URI": self.mlflow,
        }
        command = [sys.executable, "-P", "-m", "prefect", "worker", "start", "--pool", pool]
        with psutil.Popen(
            [*command, "--install-policy", "never"],
            env=self.environment | own | environment,
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                yield process
            finally:
                self.power_off(process)

    @staticmethod
    def power_off(worker):
        """Kill a worker and its runs, each of which is in a session of its own."""
        with suppress(psutil.NoSuchProcess):
            for process in (worker, *worker.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    """Ends with Ctrl-C, which must stop every process that `synth up` started."""
    port = wait_until(lambda: not _is_listening((port := free_port()) + 1) and port)
    stack = Stack(tmp_path_factory.mktemp("stack"), port)
    with subprocess.Popen(
        [*SYNTH, "up", "--port", str(port)],
        env=stack.environment,
        stdout=subprocess.PIPE,
        text=True,
    ) as up:
        try:
            printed = "".join(up.stdout.readline() for _ in range(5))
            assert stack.url in printed
            assert stack.mlflow in printed
            yield stack
            started = psutil.Process(up.pid).children(recursive=True)
        finally:
            up.send_signal(signal.SIGINT)
        assert up.wait() == 0
    assert psutil.wait_procs(started, timeout=30)[1] == []


@pytest.fixture
def table(stack, tmp_path, monkeypatch):
    """A small source and its spec, whose records are in the stack's MLflow."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", stack.mlflow)
    return Project(tmp_path, f"T {uuid.uuid4().hex[:6]}.v1")
