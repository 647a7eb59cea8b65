"""The jobs of a Kubernetes pool: given to a real API server, and run as a node would run them."""

import asyncio
import os
import runpy
import shutil
import ssl
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from prefect import get_client
from prefect.client.schemas.filters import DeploymentFilter
from prefect.flow_engine import run_flow
from prefect.states import Pending
from prefect_kubernetes.worker import KubernetesWorker

from prefect_synth.deployments.servers import tether
from prefect_synth.deployments.servers.service import HOST, Service, free_port
from prefect_synth.flows.deployed import release_table
from prefect_synth.tasks.tracking.record import client
from synth.sources.writing import write_blocks
from synth.storage.location import Location
from tests.deployments.jobs import EXAMPLES, container_of, example_pools, queued, rendered
from tests.harness import small_table, wait_until, whole_release

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def pools(prefect_server):
    runpy.run_path(str(EXAMPLES / "kubernetes_pools.py"), run_name="__main__")


def start(stack, command, **options):
    """It ends with `stack`, or with this process."""
    tethered = [sys.executable, "-I", tether.__file__, "0", *map(str, command)]
    return stack.enter_context(subprocess.Popen(tethered, stdin=subprocess.PIPE, **options))


@pytest.fixture
def cluster(tmp_path):
    """An API server with no node. Yields a kubeconfig, and a client of its own."""
    if not (shutil.which("kube-apiserver") and shutil.which("etcd")):
        pytest.skip("needs `kube-apiserver` and `etcd` (conda-forge: kubernetes-server, etcd)")
    token, port, store = uuid.uuid4().hex, free_port(), f"http://{HOST}:{free_port()}"
    url, certificate = f"https://{HOST}:{port}", tmp_path / "apiserver.crt"
    (tmp_path / "tokens").write_text(f"{token},tests,tests\n")
    subprocess.run(["openssl", "genrsa", "-out", tmp_path / "key"], check=True)
    etcd = f"etcd --listen-client-urls={store} --advertise-client-urls={store} "
    etcd += f"--listen-peer-urls=http://{HOST}:{free_port()}"
    server = f"kube-apiserver --etcd-servers={store} --bind-address={HOST} --secure-port={port} "
    server += f"--advertise-address={HOST} --endpoint-reconciler-type=none --cert-dir=. "
    server += "--token-auth-file=tokens --service-account-issuer=tests "
    server += "--service-account-key-file=key --service-account-signing-key-file=key"

    def connected():
        with suppress(OSError, httpx.TransportError):
            trusted = ssl.create_default_context(cafile=certificate)
            bearer = {"Authorization": f"Bearer {token}"}
            api = httpx.Client(base_url=url, verify=trusted, headers=bearer, trust_env=False)
            return api.get("/api/v1/namespaces/default").is_success and api

    own = {"server": url, "certificate-authority": str(certificate)}
    config = {
        "clusters": [{"name": "own", "cluster": own}],
        "users": [{"name": "own", "user": {"token": token}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
        "current-context": "own",
    }
    with ExitStack() as stack:
        for command in (etcd, server):
            start(stack, command.split(), cwd=tmp_path, stderr=subprocess.DEVNULL)
        yield {"config": config, "context_name": "own"}, wait_until(connected)


def test_an_api_server_takes_the_workers_jobs(synth, project, cluster, monkeypatch):
    kubeconfig, api = cluster
    monkeypatch.setenv("SYNTH_ARTIFACTS", "s3://private/synth")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://mlflow.invalid")
    pools = example_pools("kubernetes")
    for variables in pools["job_variables"].values():
        variables["cluster_config"] = kubeconfig
    project.configure(name=f"Größe {project.name}.v1", source="s3://a/b", out="s3://c", pools=pools)
    assert synth("deploy", project.spec).status == 0
    resources = {}
    for flow in ("release", "train"):
        run = queued(flow, f"Größe {project.name}.v1")
        configuration = rendered(KubernetesWorker, run.id)
        assert configuration.cluster_config  # Or the worker would look for a cluster.
        started = asyncio.run(KubernetesWorker(run.work_pool_name).run(run, configuration))
        path = "/apis/batch/v1/namespaces/{}/jobs/{}".format(*started.identifier.split(":"))
        resources[flow] = container_of(api.get(path).json())["resources"]
    assert resources["release"] == {"requests": {"memory": "8Gi"}}
    assert resources["train"] == {"requests": {"memory": "8Gi"}, "limits": {"nvidia.com/gpu": "1"}}


@pytest.fixture
def mlflow_url(tmp_path, monkeypatch):
    """A server that keeps its clients' files itself."""
    port = free_port()
    command = ["mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/mlflow.db"]
    command += ["--artifacts-destination", str(tmp_path / "mlflow")]
    with Service("mlflow", command, {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}) as server:
        server.wait_for(f"http://{HOST}:{port}/health")
        yield f"http://{HOST}:{port}"


def start_job(stack, run):
    """With the job's command and environment, the Secret's, and a disk that is then deleted."""
    container = container_of(rendered(KubernetesWorker, run.id).job_manifest)
    with get_client(sync_client=True) as prefect:
        prefect.set_flow_run_state(run.id, Pending())
    disk = stack.enter_context(tempfile.TemporaryDirectory())
    image = {name: os.environ.get(name, "") for name in ("PYTHONPATH", "OMP_NUM_THREADS")}
    image |= {"PATH": str(Path(sys.executable).parent), "MLFLOW_DISABLE_TELEMETRY": "true"}
    secret = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    folders = dict.fromkeys(("HOME", "SYNTH_HOME", "PREFECT_HOME", "TMPDIR"), disk)
    environment = image | secret | container["env"] | folders
    return start(stack, container["args"], cwd=disk, env=environment)


def run_as_jobs(flow, table):
    """Run a deployment, and the training that it asks for."""
    run = queued(flow, table)
    with ExitStack() as stack, get_client(sync_client=True) as prefect:
        job = start_job(stack, run)
        own = DeploymentFilter(id={"any_": [prefect.read_deployment_by_name(f"train/{table}").id]})

        def has_ended():
            for training in prefect.read_flow_runs(deployment_filter=own):
                if training.state.is_scheduled():
                    start_job(stack, training)
            return job.poll() is not None

        wait_until(has_ended, 900)
        state = prefect.read_flow_run(run.id).state
    assert state.is_completed(), state.message


def test_two_releases_and_a_rollback_with_a_new_disk_for_every_job(
    synth, project, s3_server, mlflow_url, monkeypatch
):
    bucket, rows = f"s3://tests/{project.name}", small_table(rows=500)
    monkeypatch.setenv("SYNTH_ARTIFACTS", f"{bucket}/private")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_url)
    source, pools = f"{bucket}/source.parquet", example_pools("kubernetes")
    project.configure(source=source, out=f"{bucket}/out", pools=pools)
    assert synth("deploy", project.spec).status == 0

    # As a server makes it whose clients write their files themselves.
    local = client().create_experiment(project.name, "/no-such-volume/mlruns")
    refused = run_flow(release_table, queued("release", project.name), return_type="state")
    assert "write the models and the reports to its own disk" in refused.message
    client().rename_experiment(local, f"{project.name} before")

    def released(count):
        write_blocks([rows.slice(0, count)], rows.schema, source)
        run_as_jobs("release", project.name)
        return whole_release(project.folder)

    first, second = released(400), released(500)
    assert (first.rows, second.previous) == (400, first.release_id)
    assert project.champion() == second.mlflow_run_id

    run_as_jobs("rollback", project.name)

    assert (whole_release(project.folder), project.champion()) == (first, first.mlflow_run_id)
    private = Location(f"{bucket}/private")
    # A series keeps keyed digests and synthetic rows, and no real row.
    kept = [path for path in private.files.find(private.path) if path.endswith(".parquet")]
    assert kept
    assert all("/series/" in path for path in kept)
