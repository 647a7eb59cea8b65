"""Kill releases at random moments while a reader reads, and count what was torn or lost.

    python benchmarks/kills.py --kills 50 [--spec DATABASE.yaml]

Each run is a real process on a new version of a small table, or draws another number of roots from
a database's model. Publishing is a sliver of a run, so every second kill is timed from its start.
"""

import argparse
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import pyarrow.parquet as pq
from prefect.settings import get_current_settings

from prefect_synth.deployments.servers.connection import prefect_api
from prefect_synth.flows.release import release
from prefect_synth.tasks.runtime.progress import watcher
from prefect_synth.tasks.tracking.record import client
from synth.release.store import ReleaseFolder
from synth.sources.example import example_table
from synth.spec.reading import load_spec
from synth.spec.whole import Spec
from synth.storage.location import UNFINISHED

ROWS, COLUMNS = 300, ["payment_id", "merchant_kind", "amount"]
# The quickest model, and a gate that does not judge its quality.
LENIENT = {"max_dependence_loss": 1, "max_column_loss": 1, "max_attack": 1}
QUICKEST = {"model": "independent", "gate": LENIENT}
FIRST, PUBLISH = "claim the table", "publish the release"
PROCESSES = multiprocessing.get_context("forkserver")


def work(flow: Callable[..., object], arguments: tuple[object, ...], stages: Connection) -> None:
    watcher.set(lambda stage, fraction: stages.send((stage, time.monotonic())))
    flow(*arguments)


def release_it(spec: Spec) -> None:
    release(spec)


def changed(spec: Spec, version: int) -> Spec:
    if spec.tables:
        return spec.overridden(rows=ROWS + version)
    pq.write_table(example_table(ROWS, version).select(COLUMNS), spec.source)
    return spec


def run(
    flow: Callable[..., object], *arguments: object, kill: tuple[str, float] | None = None
) -> dict[str, float] | str:
    """The stage that the run died in, or else how long before its end each stage began."""
    reports, sender = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=work, args=(flow, arguments, sender))
    process.start()
    sender.close()
    began: dict[str, float] = {}
    try:
        while True:
            stage, moment = reports.recv()
            if kill and stage == kill[0] and stage not in began:
                time.sleep(kill[1])
                process.kill()
            began.setdefault(stage, moment)
    except EOFError:
        process.join()
    if process.exitcode == -signal.SIGKILL:
        return stage
    if process.exitcode:
        sys.exit(f"A run that was not killed failed, in the stage {stage!r}.")
    return {name: moment - start for name, start in began.items()}


def faults(folder: ReleaseFolder, known: set[str]) -> Counter[str]:
    """Look at every release. `known` gathers those that were ever there."""
    found, releases = Counter[str](), {r.release_id: r for r in folder.releases()}
    for name, each in releases.items():
        files = [(folder.location / name / file.path, file.sha256) for file in each.files]
        found["torn"] += not all(file.exists() and file.sha256() == sha for file, sha in files)
        versions = client().search_model_versions(f"run_id = '{each.mlflow_run_id}'")
        found["without a record"] += not versions
    found["torn"] += folder.live() is None
    found["lost"] += len(known - set(releases))
    known |= set(releases)
    return found


def is_whole(latest: Path) -> bool:
    """A database's tables must all have the rows that one manifest gives them."""
    pinned = latest.resolve()
    if not (tables := json.loads((pinned / "manifest.json").read_text()).get("tables")):
        return len(pq.read_table(latest / "data")) == ROWS
    return all(len(pq.read_table(pinned / "data" / t)) == tables[t]["rows"] for t in tables)


def keep_reading(latest: Path, reads: Counter[bool], stop: threading.Event) -> None:
    while not stop.wait(0.1):
        try:
            reads[is_whole(latest)] += 1
        except (OSError, ValueError):
            reads[False] += 1


def spec_in(scratch: str, database: str | None) -> Spec:
    if database:
        return load_spec(database, out=f"{scratch}/out", gate=LENIENT)
    return Spec.parse({"source": f"{scratch}/t.parquet", "out": f"{scratch}/out"} | QUICKEST)


def measure(scratch: Path, spec: Spec, kills: int, rng: random.Random) -> bool:
    stop = threading.Event()
    folder, known = ReleaseFolder(spec.out, spec.name), set[str]()
    died, found, reads = Counter[str](), Counter[str](), Counter[bool]()
    run(release_it, changed(spec, 0))
    version, seconds = 1, run(release_it, changed(spec, 1))
    latest = Path(folder.location.path, "latest")
    threading.Thread(target=keep_reading, args=(latest, reads, stop), daemon=True).start()
    while died.total() < kills:
        version, after = version + 1, (FIRST, PUBLISH)[died.total() % 2]
        outcome = run(
            release_it, changed(spec, version), kill=(after, rng.uniform(0, seconds[after]))
        )
        died.update([outcome] if isinstance(outcome, str) else [])
        found.update(faults(folder, known))
    run(release_it, changed(spec, version + 1))
    stop.set()
    found.update(faults(folder, known))
    champion = client().get_model_version_by_alias(spec.name, "champion").run_id
    found["champion not live"] = int(champion != folder.live().mlflow_run_id)
    left = [*scratch.rglob(f"*{UNFINISHED}"), *scratch.glob("home/**/rows/**/*.parquet")]
    found["files left over"], found["failed reads"] = len(left), reads[False]
    print(f"{kills} kills, {len(known)} releases, {reads.total():,} reads of latest")
    print("\n".join(f"  {count:3} killed in: {stage}" for stage, count in died.most_common()))
    print("\n".join(f"  {count:3} {fault}" for fault, count in found.items()))
    return not found.total()


@contextmanager
def own_servers(*preloaded: str) -> Iterator[str]:
    """Gives a scratch folder, which has the home."""
    if get_current_settings().api.url or {"MLFLOW_TRACKING_URI", "SYNTH_ARTIFACTS"} & {*os.environ}:
        sys.exit("This starts its own servers. Unset the Prefect, MLflow and artifact addresses.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SYNTH_HOME"] = f"{scratch}/home"
        with prefect_api():
            api = get_current_settings().api
            os.environ["PREFECT_API_URL"] = api.url
            os.environ["PREFECT_API_AUTH_STRING"] = api.auth_string.get_secret_value()
            # Runs are forks of a process that has paid for the imports.
            PROCESSES.set_forkserver_preload(
                ["prefect_synth.flows.making", "mlflow.store.tracking.sqlalchemy_store", *preloaded]
            )
            yield scratch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--spec", help="a database's, in place of the small table")
    arguments = parser.parse_args()
    with own_servers() as scratch:
        spec, rng = spec_in(scratch, arguments.spec), random.Random(arguments.seed)
        sys.exit(not measure(Path(scratch), spec, arguments.kills, rng))


if __name__ == "__main__":
    main()
