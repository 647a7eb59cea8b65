"""`synth up`: the servers and workers of one machine."""

from typing import Annotated

from typer import Option

from synth.spec.operations import Pools


def up(
    port: Annotated[
        int, Option(min=1, max=65534, help="Prefect's port; MLflow takes the next.")
    ] = 4200,
    cpu_pool: Annotated[str, Option(help="The work pool for releases.")] = "cpu",
    gpu_pool: Annotated[str, Option(help="The work pool for training.")] = "gpu",
) -> None:
    """Run Prefect, two workers and MLflow, until Ctrl-C."""
    pools = Pools.parse({"cpu": cpu_pool, "gpu": gpu_pool})
    from prefect_synth.deployments.servers.stack import run_stack

    run_stack(port, pools)
