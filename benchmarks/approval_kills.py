"""Kill runs around an approval while a reader reads, and count what got out unsigned.

    python benchmarks/approval_kills.py --kills 20

The stages that change something are slivers of a run, so each kill is aimed at a random moment
in one of them, in turn. Each killed command is then given again, and must finish its work.
"""

import argparse
import itertools
import random
import sqlite3
import sys
import threading
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pyarrow.parquet as pq
from kills import changed, faults, own_servers, release_it, run, spec_in

from prefect_synth import approve
from prefect_synth.tasks.runtime.home import artifacts
from prefect_synth.tasks.runtime.workspace import table_key
from prefect_synth.tasks.tracking.record import client
from synth.errors import InputError
from synth.release.candidate import CANDIDATE, CandidateFolder
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import UNFINISHED

SIGNER = "the signer"
HOLD, SIGN = "hold the release for approval", "sign and publish the release"
PROMOTE, EXPORT, REJECT = "move latest and champion", "export the release", "reject the release"
AIMED_AT = (SIGN, HOLD, PROMOTE, SIGN, REJECT, SIGN, HOLD, PROMOTE, EXPORT, REJECT)


def decide(spec: Spec, release_id: str, reject: bool) -> None:
    with suppress(InputError):  # The killed one had ended the wait. The checks tell if it had not.
        approve(spec, release_id, SIGNER, reject)


class Trial:
    def __init__(self, spec: Spec, staging: Path) -> None:
        self.spec, self.staging, self.versions = spec, staging, itertools.count()
        self.folder = ReleaseFolder(spec.out, spec.name)
        self.waiting = CandidateFolder(artifacts() / "tables" / table_key(spec) / CANDIDATE)
        self.approved: dict[str, Manifest] = {}
        """Each release whose approval was asked for, as it was when it waited."""
        self.found, self.known = Counter[str](), set[str]()

    def go(self, stage: str, after: float | None = None) -> dict[str, float] | str:
        """Make a new release and decide on it. With `after`, kill that long into `stage`."""
        kill = None if after is None else (stage, after)
        making = release_it, changed(self.spec, next(self.versions))
        outcome = run(*making, kill=kill if stage == HOLD else None)
        self.look()
        if isinstance(outcome, str):
            run(*making)
        candidate = self.waiting.read()
        assert candidate
        release = candidate.release
        deciding = decide, self.spec, release.release_id, stage == REJECT
        if stage != REJECT:
            self.approved[release.release_id] = release
        if stage != HOLD:
            outcome = run(*deciding, kill=kill)
            self.look()
        if stage == HOLD or isinstance(outcome, str):
            run(*deciding)
        self.look()
        self.found["not finished by a second try"] += not self.is_finished(release, stage == REJECT)
        return outcome

    def is_signed(self, release: Manifest) -> bool:
        scored = self.approved.get(release.release_id)
        has_name = release.approval is not None and release.approval.by == SIGNER
        return has_name and scored is not None and release.all_files == scored.all_files

    def look(self) -> None:
        """At everything that a consumer can reach, half-copied folders too."""
        releases = self.folder.releases()
        names = {path.name.strip(".") for path in Path(self.folder.location.path).glob("*Z-*")}
        ids = {name.removesuffix(UNFINISHED) for name in names}
        self.found["unsigned releases"] += sum(not self.is_signed(one) for one in releases)
        self.found["files that nobody approved"] += len(ids - {*self.approved})
        champions, exports = [None, *(r.mlflow_run_id for r in releases)], map(self.keys, releases)
        self.found["unsigned champions"] += self.champion() not in champions
        self.found["unsigned exports"] += self.exported() not in [None, *exports]
        if releases:
            self.found.update(faults(self.folder, self.known))

    def is_finished(self, release: Manifest, is_rejected: bool) -> bool:
        live, tags = self.folder.live(), client().get_run(release.mlflow_run_id).data.tags
        assert live
        return (
            not self.waiting.read()
            and (live.release_id != release.release_id) == is_rejected
            and tags["outcome"] == ("rejected" if is_rejected else "published")
            and (self.champion(), self.exported()) == (live.mlflow_run_id, self.keys(live))
        )

    def champion(self) -> str | None:
        if "champion" not in client().get_registered_model(self.spec.name).aliases:
            return None
        return client().get_model_version_by_alias(self.spec.name, "champion").run_id

    def keys(self, release: Manifest) -> set[object]:
        return {*pq.read_table(self.folder.data(release).path)["payment_id"].to_pylist()}

    def exported(self) -> set[object] | None:
        if not self.staging.exists():
            return None
        with closing(sqlite3.connect(self.staging)) as database:
            return {key for (key,) in database.execute(f"SELECT payment_id FROM {self.spec.name}")}

    def keep_reading(self, reads: Counter[bool], stop: threading.Event) -> None:
        while not stop.wait(0.05):
            live = self.folder.live()
            reads[live is not None and self.is_signed(live)] += 1


def measure(scratch: Path, kills: int, rng: random.Random) -> bool:
    staging = scratch / "staging.db"
    spec = spec_in(str(scratch), None).overridden(approval=True, export=f"sqlite:///{staging}")
    trial, stop = Trial(spec, staging), threading.Event()
    died, reads = Counter[str](), Counter[bool]()
    seconds: dict[str, float] = {}
    for stage in (HOLD, SIGN, REJECT):
        to_end = trial.go(stage)
        following = [*list(to_end.values())[1:], 0]
        seconds |= {name: to_end[name] - end for name, end in zip(to_end, following, strict=True)}
    threading.Thread(target=trial.keep_reading, args=(reads, stop), daemon=True).start()
    while died.total() < kills:
        stage = AIMED_AT[died.total() % len(AIMED_AT)]
        outcome = trial.go(stage, rng.uniform(0, seconds[stage]))
        died.update([outcome] if isinstance(outcome, str) else [])
    stop.set()
    left = [*scratch.rglob(f"*{UNFINISHED}"), *scratch.glob("home/**/rows/**/*.parquet")]
    trial.found["files left over"], trial.found["unsigned reads"] = len(left), reads[False]
    print(f"{kills} kills, {len(trial.known)} releases, {reads.total():,} reads of latest.json")
    print("\n".join(f"  {count:3} killed in: {stage}" for stage, count in died.most_common()))
    print("\n".join(f"  {count:3} {fault}" for fault, count in trial.found.items()))
    return not trial.found.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with own_servers("prefect_synth.flows.approval", "synth.release.export.loading") as scratch:
        sys.exit(not measure(Path(scratch), arguments.kills, random.Random(arguments.seed)))


if __name__ == "__main__":
    main()
