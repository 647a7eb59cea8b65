"""A deployment that starts whenever a new release of `orders` goes live. This file serves it."""

import pyarrow.parquet as pq
from prefect import flow, get_run_logger
from prefect.events import DeploymentEventTrigger


@flow
def load_release(location: str) -> int:
    rows = pq.read_table(location)
    get_run_logger().info("Loaded %d synthetic rows.", rows.num_rows)
    return rows.num_rows


def on_release_of(table: str) -> DeploymentEventTrigger:
    return DeploymentEventTrigger(
        expect={"synth.release.published"},
        # A backfill is published too, but does not go live.
        match={"prefect.resource.id": f"synth.table.{table}", "synth.live": "true"},
        parameters={"location": "{{ event.payload.location }}"},
    )


if __name__ == "__main__":
    load_release.serve("orders", triggers=[on_release_of("orders")])
