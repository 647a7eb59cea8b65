"""Deploying into Kubernetes and Docker pools, and refusing storage that a run would lose."""

import runpy
import shutil
import uuid

import pytest
from docker.types import HostConfig
from prefect import get_client
from prefect.blocks.system import Secret
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Crashed
from prefect_docker.worker import DockerWorker
from prefect_kubernetes.worker import KubernetesWorker

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.clean import clean
from prefect_synth.tasks.stages.claim import folder_of
from prefect_synth.tasks.tracking.record import client, experiment_id
from synth.errors import InputError
from synth.release.ledger import Ledger
from synth.spec.reading import dump_spec, load_spec
from tests.deployments.jobs import EXAMPLES, container_of, example_pools, queued, rendered
from tests.harness import wait_until

SHARED = {"SYNTH_ARTIFACTS": "s3://private/synth", "MLFLOW_TRACKING_URI": "https://mlflow.invalid"}


def create_pool(name, kind, template):
    with get_client(sync_client=True) as prefect:
        pool = WorkPoolCreate(name=name, type=kind, base_job_template=template)
        prefect.create_work_pool(pool, overwrite=True)


@pytest.fixture(scope="module", autouse=True)
def pools(prefect_server):
    runpy.run_path(str(EXAMPLES / "kubernetes_pools.py"), run_name="__main__")
    for name in ("docker-cpu", "docker-gpu"):
        create_pool(name, "docker", DockerWorker.get_default_base_job_template())


@pytest.fixture
def on_kubernetes(project, monkeypatch):
    """Deploying reaches none of these places."""
    for name, value in SHARED.items():
        monkeypatch.setenv(name, value)
    project.configure(source="s3://a/b", out="s3://c/d", pools=example_pools("kubernetes"))
    return project


def saved(project):
    """As `synth deploy` saves it, in less time."""
    SpecBlock.of(load_spec(str(project.spec))).save(project.name, overwrite=True)
    return project.name


@pytest.mark.slow
def test_only_training_asks_kubernetes_for_a_gpu(synth, on_kubernetes):
    assert synth("deploy", on_kubernetes.spec).status == 0
    release, training = (
        container_of(rendered(KubernetesWorker, queued(flow, on_kubernetes.name).id).job_manifest)
        for flow in ("release", "train")
    )
    assert (release["image"], release["resources"]["limits"]) == ("prefect-synth:cpu", {})
    assert training["image"] == "prefect-synth:cuda"
    assert training["resources"]["limits"] == {"nvidia.com/gpu": 1}
    assert SHARED.items() <= release["env"].items()
    assert training["env"]["PREFECT_FLOWS_HEARTBEAT_FREQUENCY"] == "30"
    assert "SYNTH_DEPLOYED_HOME" not in release["env"]


@pytest.mark.slow
def test_only_training_asks_docker_for_a_gpu_and_no_record_has_the_variables(synth, project):
    Secret(value="zq-password").save("mlflow-password", overwrite=True)
    project.configure(source="/data/a.parquet", out="/data/out", pools=example_pools("docker"))
    outcome = synth("deploy", project.spec)
    assert (outcome.status, outcome.error) == (0, "")
    release, training = (
        rendered(DockerWorker, queued(flow, project.name).id) for flow in ("release", "train")
    )
    assert release.env["MLFLOW_TRACKING_PASSWORD"] == "zq-password"
    assert not release.container_create_kwargs
    (asked,) = HostConfig("1.45", **training.container_create_kwargs)["DeviceRequests"]
    assert (asked["Count"], asked["Capabilities"]) == (1, [["gpu"]])
    assert "MLFLOW" not in dump_spec(load_spec(str(project.spec)))


def with_variables(**variables):
    return {"pools": example_pools("kubernetes") | {"job_variables": variables}}


@pytest.mark.parametrize(
    ("keys", "environment", "cause"),
    [
        ({"out": "/srv/out"}, {}, "privacy ledger) is /srv/out"),
        ({"out": "file:///srv/out"}, {}, "privacy ledger) is file:///srv/out"),
        ({"export": "sqlite:////srv/a.db"}, {}, "is sqlite:////srv/a.db"),
        ({}, {"SYNTH_ARTIFACTS": ""}, "training rows) is not set"),
        ({}, {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}, "scores) is sqlite"),
        ({}, {"MLFLOW_TRACKING_URI": "https://a:zq@mlflow.invalid"}, "holds a password"),
        (with_variables(cpu={"env": {"SYNTH_ARTIFACTS": "/tmp/a"}}), {}, "rows) is /tmp/a"),
        ({"pools": {"gpu": "k8s-gpu"}}, {"SYNTH_ARTIFACTS": "/srv/a"}, "'k8s-gpu' has a disk"),
        (with_variables(gpu={"gpu": 1}), {}, "no 'gpu'; did you mean 'gpus'?"),
        (with_variables(gpu={"gpus": "one"}), {}, "gpu.gpus: 'one' is not of type 'integer'"),
        ({"pools": {"cpu": "k8s-cup", "job_variables": {"cpu": {"image": "a"}}}}, {}, "no 'image'"),
    ],
)
def test_a_setup_that_would_lose_something_registers_nothing(
    synth, on_kubernetes, monkeypatch, keys, environment, cause
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    on_kubernetes.configure(**keys)
    outcome = synth("deploy", on_kubernetes.spec)
    assert (outcome.status, cause in outcome.error) == (2, True), outcome.error
    assert "zq@" not in outcome.error
    with pytest.raises(InputError, match="There is no spec"):
        SpecBlock.spec_of(on_kubernetes.name)


@pytest.mark.parametrize(
    ("volume", "status"),
    [({"persistentVolumeClaim": {"claimName": "a"}}, 0), ({"emptyDir": {}}, 2)],
)
@pytest.mark.slow
def test_a_volume_counts_if_it_outlives_the_pod(synth, on_kubernetes, volume, status):
    template = KubernetesWorker.get_default_base_job_template()
    pod = template["job_configuration"]["job_manifest"]["spec"]["template"]["spec"]
    pod["volumes"] = [{"name": "data", **volume}]
    pod["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    create_pool(on_kubernetes.name, "kubernetes", template)
    on_kubernetes.configure(out="/data/out", pools={"cpu": on_kubernetes.name})
    assert synth("deploy", on_kubernetes.spec).status == status


@pytest.mark.slow
def test_a_job_refuses_an_out_that_was_edited_to_its_own_disk(synth, on_kubernetes):
    assert synth("deploy", on_kubernetes.spec).status == 0
    edited = SpecBlock(yaml="source: s3://a/b\nout: /no-such-volume/out")
    edited.save(on_kubernetes.name, overwrite=True)
    state = run_flow(clean, queued("clean", on_kubernetes.name), return_type="state")
    assert "would lose these:\n  out (the releases and the privacy ledger)" in state.message


def test_deploying_stores_the_lifetime_budget(synth, project):
    project.configure(model="marginals", protection={"epsilon": 1, "lifetime_epsilon": 3})
    assert synth("deploy", project.spec).status == 0
    assert Ledger(project.folder).account().lifetime.epsilon == 3


@pytest.mark.parametrize("lost", ["privacy ledger", "private artifacts", "MLflow"])
def test_a_run_without_the_first_releases_storage_is_refused_until_someone_accepts_it(
    project, monkeypatch, tmp_path, lost
):
    spec = SpecBlock.spec_of(saved(project), is_release=True)
    assert SpecBlock.spec_of(project.name) == spec
    if lost == "MLflow":
        client().rename_experiment(experiment_id(project.name), f"{project.name} before")
    elif lost == "private artifacts":
        monkeypatch.setenv("SYNTH_ARTIFACTS", str(tmp_path / "empty"))
    else:
        shutil.rmtree(project.folder.location.path)

    with pytest.raises(InputError, match=f"earlier runs used:\n.*{lost}") as refusal:
        SpecBlock.spec_of(project.name, is_release=True)

    with get_client(sync_client=True) as prefect:
        prefect.delete_variable_by_name(str(refusal.value).split("delete ")[1].split()[0])
    assert SpecBlock.spec_of(project.name, is_release=True) == spec


def test_another_out_is_a_new_start_only_without_epsilon(project):
    def release_into(out):
        project.configure(out=out)
        return SpecBlock.spec_of(saved(project), is_release=True)

    assert release_into("first") != release_into("second")
    project.configure(model="marginals", protection={"epsilon": 1})
    release_into("second")
    with pytest.raises(InputError, match="privacy ledger"):
        release_into("third")


@pytest.mark.slow
def test_a_crashed_release_starts_a_cleaning_which_tells_its_outcome(synth, project):
    assert synth("deploy", project.spec).status == 0
    with get_client(sync_client=True) as prefect:
        prefect.set_flow_run_state(queued("release", project.name).id, Crashed(), force=True)
        own = {"any_": [prefect.read_deployment_by_name(f"clean/{project.name}").id]}
        (run,) = wait_until(
            lambda: prefect.read_flow_runs(deployment_filter=DeploymentFilter(id=own))
        )
        assert run.parameters == {"table": project.name}

        for outcome in ("Waiting", "Rejected"):
            cancelled = queued("release", project.name).id
            prefect.update_flow_run(cancelled, name=f"{outcome}: otter")
            prefect.set_flow_run_state(cancelled, Cancelled(), force=True)
        clean(project.name)
        own = {"any_": [prefect.read_deployment_by_name(f"release/{project.name}").id]}
        runs = prefect.read_flow_runs(deployment_filter=DeploymentFilter(id=own))
    assert sorted(run.name.split(":")[0] for run in runs) == ["Rejected", "Stopped", "Stopped"]


def test_cleaning_deletes_the_rows_of_a_run_that_is_gone(project):
    left = folder_of(SpecBlock.spec_of(saved(project))) / "rows" / str(uuid.uuid4()) / "a.parquet"
    left.write("real rows")
    clean(project.name)
    assert not left.exists()
