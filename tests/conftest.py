"""One Prefect server and one MLflow store for the whole run, started when a test first asks."""

import gc
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from dataclasses import dataclass

import pytest

from prefect_synth.tasks.runtime.surroundings import QUIET_TOOLS
from tests.databases import duck, mariadb, mariadb_process, postgres, postgres_process, sqlite  # noqa: F401
from tests.harness import Project, wait_until

# No test may reach a server, a home or a cloud account that the developer has configured.
for _name in list(os.environ):
    if _name.startswith(("PREFECT_", "MLFLOW_", "SYNTH_", "AWS_", "FSSPEC_")):
        del os.environ[_name]
_SCRATCH = tempfile.TemporaryDirectory(prefix="synth-tests-", ignore_cleanup_errors=True)
os.environ |= {
    "SYNTH_HOME": f"{_SCRATCH.name}/home",
    "SYNTH_RETRY_SECONDS": "0",
    "PREFECT_HOME": _SCRATCH.name,
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "PYDANTIC_DISABLE_PLUGINS": "true",
    **QUIET_TOOLS,
}


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector off the libraries' objects, as `preload` does."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_unconfigure():
    _SCRATCH.cleanup()


@pytest.fixture(scope="session")
def prefect_server():
    """A real server, which flows use in this process and in the processes that it starts."""
    from prefect.settings import get_current_settings

    from prefect_synth.deployments.servers.connection import prefect_api

    with (
        prefect_api(meanwhile="prefect_synth.flows.making"),
        pytest.MonkeyPatch.context() as patch,
    ):
        api = get_current_settings().api
        patch.setenv("PREFECT_API_URL", api.url)
        patch.setenv("PREFECT_API_AUTH_STRING", api.auth_string.get_secret_value())
        yield api.url


@dataclass
class Outcome:
    status: int
    out: str
    error: str


@pytest.fixture
def synth(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    from prefect_synth.deployments.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        return Outcome(end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def project(prefect_server, tmp_path):
    """A small source and its spec, under a name that no other test uses."""
    return Project(tmp_path, f"t{uuid.uuid4().hex[:8]}")


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """A real S3 server on loopback, with the bucket `tests`."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on the PATH (conda-forge: seaweedfs)")
    pytest.importorskip("s3fs")
    from prefect_synth.deployments.servers import tether
    from prefect_synth.deployments.servers.service import HOST, free_port

    folder, key, secret = tmp_path_factory.mktemp("s3"), "tests", uuid.uuid4().hex
    keys = [{"accessKey": key, "secretKey": secret}]
    user = {"name": key, "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    parts = ("s3", "master", "volume", "filer")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    command = ["weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"]
    command += [f"-ip={HOST}", f"-ip.bind={HOST}", f"-s3.ip.bind={HOST}", "-s3.port.iceberg=0"]
    command += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"]
    command += ["-volume.max=100", "-volume.preStopSeconds=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    environment = {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-I", tether.__file__, "0", *command],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=folder,
        ),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in environment.items():
            patch.setenv(name, value)
        wait_until(_make_bucket)
        yield


def _make_bucket():
    from synth.storage.location import Location

    probe = Location("s3://tests/probe")
    with suppress(Exception):
        probe.files.makedirs("tests", exist_ok=True)
        probe.write("ready")
        return True


@pytest.fixture(params=["local", "s3"])
def storage(request, tmp_path):
    """An empty folder on each kind of storage."""
    if request.param == "local":
        return str(tmp_path / "storage")
    request.getfixturevalue("s3_server")
    return f"s3://tests/{uuid.uuid4().hex}"
