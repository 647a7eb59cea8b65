"""The manual's steps for an MLflow server with a password, run as they are written."""

import os
import re
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from prefect_synth.deployments.servers import tether
from prefect_synth.deployments.servers.service import HOST, free_port
from tests.harness import wait_until, whole_release

MANUAL = Path(__file__).parents[2] / "docs" / "how-to" / "machines.md"
PASSWORD = uuid.uuid4().hex


def documented_steps(address, folder):
    """With loopback in the proxy's place, and less the install, which the `dev` extra has done."""
    block = re.search(r'pip install "mlflow\[auth\]"\n(.*?)```', MANUAL.read_text(), re.DOTALL)[1]
    block = block.replace("mlflow.example.org", address).replace("/srv/mlflow", str(folder))
    return block.replace("--port 4201", f"--port {address.partition(':')[2]}")


def status_of(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).status_code


@pytest.fixture
def mlflow_url(tmp_path):
    address = f"{HOST}:{free_port()}"
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "A_LONG_RANDOM_STRING": uuid.uuid4().hex,
        "MLFLOW_PASSWORD": PASSWORD,
        "MLFLOW_WORKERS": "1",
    }
    steps = ["bash", "-ec", documented_steps(address, tmp_path)]
    with subprocess.Popen(
        [sys.executable, "-I", tether.__file__, "0", *steps],
        stdin=subprocess.PIPE,
        cwd=tmp_path,
        env=environment,
    ) as server:
        wait_until(lambda: server.poll() is not None or status_of(f"http://{address}/health"))
        assert server.poll() is None
        yield f"http://{address}"


@pytest.mark.slow
def test_a_release_needs_the_password_and_never_shows_it(mlflow_url, synth, project, monkeypatch):
    assert status_of(f"{mlflow_url}/api/2.0/mlflow/registered-models/search") == 401
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_url)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "synth")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "zq-mistyped-password")
    refused = synth("release", project.spec)
    assert refused.status == 1
    assert "not authenticated" in refused.error
    assert "zq-mistyped" not in refused.out + refused.error
    assert project.folder.releases() == []

    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    published = synth("release", project.spec)
    assert published.status == 0, published.error
    assert PASSWORD not in published.out + published.error
    assert project.champion() == whole_release(project.folder).mlflow_run_id
