"""Kill a publish, a rollback or a pruning, or fill its disk, and count torn or lost releases.

    unshare -rm sh -c 'mount -t tmpfs -o size=16m,nr_inodes=400 small /mnt &&
        python benchmarks/store_faults.py /mnt --kills 200 --full-disks 20'

The folder must be on a small file system of its own, because it is really filled. Each release
has two tables, whose rows say which release they belong to.
"""

import argparse
import datetime as dt
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from synth.gate import approve
from synth.metrics.scorecard import Scorecard, score
from synth.release.manifest import DataFile, Manifest, new_release_id
from synth.release.store import ReleaseFolder
from synth.sources.example import example_table
from synth.spec.gate import GatePolicy
from synth.storage.location import UNFINISHED, Location

TABLES, ROWS, KEEP, MAX_BYTES = ("customers", "orders"), 2_000, 3, 100_000_000
CHANGES = ("open", "os.rename", "os.symlink", "os.mkdir", "os.remove", "os.rmdir")
Change = Callable[[], None]


@cache
def sound_scores() -> Scorecard:
    """Scores that pass, since the store takes no file that the gate has not approved."""
    return score(*(example_table(600, seed) for seed in range(3)))


def publishing(folder: ReleaseFolder, scratch: Path) -> Change:
    now, files = dt.datetime.now(dt.UTC), []
    release_id = new_release_id(now)
    for table in TABLES:
        file = Location(scratch / table / "part-00000.parquet")
        with file.writer() as stream:
            pq.write_table(pa.table({"release": [release_id] * ROWS, "n": range(ROWS)}), stream)
        files.append(DataFile(path=f"data/{table}/{file.name}", sha256=file.sha256(), rows=ROWS))
    facts = {"name": "t", "model": "m", "rows": ROWS, "columns": [], "files": files}
    runs = {"mlflow_run_id": "0", "prefect_run_id": ""}
    release = Manifest(release_id=release_id, created_at=now, as_of=now.date(), **facts, **runs)
    approved = approve(sound_scores(), GatePolicy(), files)

    def publish() -> None:
        folder.add(approved, release, Location(scratch), "card")
        folder.offer(release, release.as_of)

    return publish


def prepared(kind: str, folder: ReleaseFolder, scratch: Path) -> Change:
    """The change to disturb, after bringing the store to where it has work to do."""
    with folder.changing():
        folder.retain(KEEP)
        for _ in range(2):
            publishing(folder, scratch)()
    if kind == "publish":
        return publishing(folder, scratch)
    if kind == "rollback":
        return lambda: folder.roll_back(folder.rollback_target(None))
    return lambda: folder.retain(KEEP)


def in_child(folder: ReleaseFolder, change: Change, arm: Change) -> int:
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status = 1
    try:
        arm()
        with folder.changing():
            change()
        status = 0
    finally:
        os._exit(status)


def die_after(seconds: float) -> None:
    """SIGALRM, left to its default, ends a process as abruptly as SIGKILL does."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def fill_at(step: int, ballast: Path) -> None:
    """Use up every block and inode just before the `step`th change to the store."""
    steps = itertools.count()

    def watch(event: str, arguments: tuple) -> None:
        only_reads = event == "open" and not arguments[2] & os.O_CREAT
        if event in CHANGES and not only_reads and next(steps) == step:
            with suppress(OSError), (ballast / "blocks").open("wb", buffering=0) as file:
                while file.write(bytes(4096)):
                    pass
            with suppress(OSError):
                for number in itertools.count():
                    (ballast / str(number)).touch()

    sys.addaudithook(watch)


def faults(folder: ReleaseFolder, must_stay: list[Manifest]) -> Counter[str]:
    releases, data = folder.releases(), Path(folder.location.path, "latest", "data")
    seen = {pq.read_table(data / table)["release"][0].as_py() for table in TABLES}
    return Counter(
        {
            "torn": sum(bool(folder.damage(release)) for release in releases),
            "lost": sum(release not in releases for release in [*must_stay, folder.live()]),
            "old and new tables mixed": len(seen) - 1,
        }
    )


def measure(disk: Path, scratch: Path, wanted: dict[str, int], rng: random.Random) -> bool:
    folder, ballast = ReleaseFolder(disk / "out", "t"), disk / "ballast"
    met, found, seconds = Counter[tuple[str, str]](), Counter[str](), 0.01
    for fault, count in wanted.items():
        while sum(n for (each, _), n in met.items() if each == fault) < count:
            kind = rng.choice(["publish", "rollback", "pruning"])
            change, delay = prepared(kind, folder, scratch), rng.uniform(1e-4, seconds)
            must_stay = folder.releases()[-KEEP if kind == "pruning" else 0 :]
            ballast.mkdir()
            kill, step = fault == "kill", rng.randrange(16)
            arm = (lambda d=delay: die_after(d)) if kill else (lambda s=step: fill_at(s, ballast))
            started = time.monotonic()
            if in_child(folder, change, arm):
                met[fault, kind] += 1
            else:
                seconds = time.monotonic() - started
            found.update(faults(folder, must_stay))
            found["link and pointer apart after a full disk"] += not kill and bool(
                folder.link_faults()
            )
            shutil.rmtree(ballast)
            with folder.changing():
                left = [*folder.link_faults(), *disk.rglob(f"*{UNFINISHED}")]
            found["not cleared by the next run"] += len(left)
    print("\n".join(f"{n:4} {fault} in {kind}" for (fault, kind), n in sorted(met.items())))
    print("\n".join(f"{n:4} {fault}" for fault, n in found.items()))
    return not found.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("disk", type=Path)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--full-disks", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if shutil.disk_usage(arguments.disk).total > MAX_BYTES or any(arguments.disk.iterdir()):
        parser.error("give an empty file system of at most 100 MB, since it will be filled")
    wanted = {"kill": arguments.kills, "full disk": arguments.full_disks}
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not measure(arguments.disk, Path(scratch), wanted, random.Random(arguments.seed)))


if __name__ == "__main__":
    main()
