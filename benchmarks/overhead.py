"""What a release costs outside its model, stage by stage, with `synth up` running.

    python benchmarks/overhead.py DATA [TABLE ...] [--deployed]

DATA holds the tables. Run it on an idle machine: the figures are wall seconds. Each table is
released, found unchanged, and released again with 3% more rows, which carries the others forward.
With --deployed, the workers run the same three as a deployment. Last, with the servers stopped,
the first table is found unchanged and then drawn anew from its model. Prints Markdown tables.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from scale import SYNTH

from prefect_synth.deployments.servers.service import free_port

TARGETS = {
    "adult": "income",
    "default": "default_payment_next_month",
    "shoppers": "Revenue",
    "magic": "class",
    "beijing": "pm2.5",
}
TRAIN, UNSTAGED = "train the model", "starting, imports and exit"
SHORTEST_SHOWN = 0.2


def synth(*arguments: str) -> float:
    started = time.monotonic()
    subprocess.run([SYNTH, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


@contextmanager
def servers() -> Iterator[SyncPrefectClient]:
    command, started = [SYNTH, "up", "--port", str(port := free_port())], time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as up:
        try:
            if not any("Ctrl-C" in line for line in up.stdout):
                raise SystemExit("`synth up` stopped.")
            print(f"`synth up` in a new SYNTH_HOME: {time.monotonic() - started:.1f} s")
            time.sleep(5)  # The workers are still starting.
            with SyncPrefectClient(f"http://127.0.0.1:{port}/api") as client:
                yield client
        finally:
            up.terminate()
            up.communicate()


def by_command(client: SyncPrefectClient, name: str) -> float:
    return synth("release", f"{name}.yaml")


def by_deployment(client: SyncPrefectClient, name: str) -> float:
    """From the run's creation to its end, which includes the waits for workers."""
    synth("deploy", f"{name}.yaml")
    time.sleep(5)  # Saving a spec starts a run that checks it.
    run = client.create_flow_run_from_deployment(
        client.read_deployment_by_name(f"release/{name}").id
    )
    while not (run := client.read_flow_run(run.id)).state.is_final():
        time.sleep(1)
    if not run.state.is_completed():
        raise SystemExit(run.state.message)
    return (run.end_time - run.created).total_seconds()


def stage_seconds(client: SyncPrefectClient) -> Counter[str]:
    """Of the last release. A shard's time is in its stage's, and a pool's training is its own."""
    time.sleep(2)  # The server stores the states of tasks in batches.
    runs = client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=2)
    child = runs[0] if runs[0].parent_task_run_id else None
    own, seconds = runs[1 if child else 0], Counter()
    for task in client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [own.id]})):
        if (
            not task.name.startswith("sample shard")
            and not task.state.state_details.child_flow_run_id
        ):
            seconds[task.name] += (task.end_time - task.start_time).total_seconds()
    if child:
        trained = child.total_run_time.total_seconds()
        seconds["hand over to the pool"], seconds[TRAIN] = seconds[TRAIN] - trained, trained
    return seconds


def three_runs(
    client: SyncPrefectClient, source: Path, name: str, run: Callable[..., float]
) -> dict[str, Counter[str]]:
    table, columns = pq.read_table(source), {}
    Path(f"{name}.yaml").write_text(f"source: {name}.parquet\ntarget: {TARGETS[source.stem]}\n")
    for case, share in (("First", 0.97), ("Unchanged", 0.97), ("Second", 1)):
        pq.write_table(table[: round(share * len(table))], f"{name}.parquet")
        wall, seconds = run(client, name), stage_seconds(client)
        seconds[UNSTAGED] = wall - seconds.total()
        columns[case] = seconds
    return columns


def print_table(title: str, columns: dict[str, Counter[str]]) -> None:
    def line(label: str, *stages: str) -> None:
        sums = (sum(own[stage] for stage in stages) for own in columns.values())
        print(f"| {label} |", *(f"{one:.1f} |" if one else "|" for one in sums), flush=True)

    stages = [name for name in sum(columns.values(), Counter()) if name != TRAIN]
    longest = {name: max(own[name] for own in columns.values()) for name in stages}
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in sorted(stages, key=lambda name: -longest[name]):
        if longest[name] >= SHORTEST_SHOWN:
            line(name[0].upper() + name[1:], name)
    line("All shorter stages", *(name for name in stages if longest[name] < SHORTEST_SHOWN))
    line("**All but training**", *stages)
    line("Training", TRAIN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=["adult", "default"], help=", ".join(TARGETS))
    parser.add_argument("--deployed", action="store_true")
    arguments = parser.parse_args()
    data, run = arguments.data.resolve(), by_deployment if arguments.deployed else by_command
    print(f"`synth --help`: {statistics.median(synth('--help') for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SYNTH_HOME"] = f"{scratch}/home"
        with servers() as client:
            for name in arguments.tables:
                print_table(name, three_runs(client, data / f"{name}.parquet", name, run))
        spec = f"{arguments.tables[0]}.yaml"
        print(f"\nWith no server, unchanged: {synth('release', spec):.1f} s")
        print(f"With no server, all but training: {synth('release', spec, '--fresh'):.1f} s")


if __name__ == "__main__":
    main()
