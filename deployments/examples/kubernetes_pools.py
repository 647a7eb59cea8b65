"""Create two Kubernetes work pools. Prefect's own template has no way to ask for a GPU."""

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect_kubernetes.worker import KubernetesWorker

template = KubernetesWorker.get_default_base_job_template()
template["variables"]["properties"]["gpus"] = {"title": "GPUs", "type": "integer"}
pod = template["job_configuration"]["job_manifest"]["spec"]["template"]["spec"]
pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = "{{ gpus }}"
pod["containers"][0]["envFrom"] = [{"secretRef": {"name": "synth"}}]

if __name__ == "__main__":
    with get_client(sync_client=True) as client:
        for name in ("k8s-cpu", "k8s-gpu"):
            pool = WorkPoolCreate(name=name, type="kubernetes", base_job_template=template)
            client.create_work_pool(pool, overwrite=True)
