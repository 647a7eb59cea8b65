"""Fit and sample each database at default settings, and have an outside referee score the result.

    python benchmarks/databases.py DATA BENCH OUT [NAME ...] [--seeds 1] [--peers-python PYTHON]

DATA holds a folder for each database, with schema.json and TABLE.parquet, and BENCH holds
families.py. Times are CPU seconds on one thread, without imports.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import pyarrow.parquet as pq

from synth import DatabaseSynthesizer

NAMES = ["cdnow", "rossmann", "berka", "lahman", "olist", "chinook"]
PEER_NAMES = NAMES[:2]


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def referee(bench: Path, *arguments: object) -> str:
    return output_of(sys.executable, bench / "families.py", *arguments)


def run_peer(python: Path, train: Path, out: Path) -> dict[str, float]:
    script = Path(__file__).with_name("argn_sequences.py")
    return json.loads(output_of(python, script, train, out).splitlines()[-1])


def fit_and_sample(train: Path, out: Path, seed: int) -> dict[str, float]:
    schema = json.loads((train / "schema.json").read_text())
    tables = {name: pq.read_table(train / f"{name}.parquet") for name in schema["tables"]}
    started = time.process_time()
    model = DatabaseSynthesizer(**schema, seed=seed).fit(tables)
    fitted = time.process_time()
    drawn = model.sample(len(tables[schema["root"]]), seed=seed)
    seconds = {"fit": fitted - started, "sample": time.process_time() - fitted}
    out.mkdir(exist_ok=True)
    for name, table in drawn.items():
        pq.write_table(table, out / f"{name}.parquet")
    return {name: round(value, 1) for name, value in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "bench", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--peers-python", type=Path)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in args.names:
        folder = args.out / name
        if not folder.exists():
            referee(args.bench, "split", args.data / name, folder)
        for seed in range(args.seeds):
            seconds = fit_and_sample(folder / "train", out := folder / f"seed-{seed}", seed)
            scores = json.loads(referee(args.bench, "score", folder, out))
            print(name, seed, json.dumps(seconds | scores), flush=True)
        if args.peers_python and name in PEER_NAMES:
            seconds = run_peer(args.peers_python, folder / "train", out := folder / "argn")
            scores = json.loads(referee(args.bench, "score", folder, out))
            print(name, "TabularARGN", json.dumps(seconds | scores), flush=True)


if __name__ == "__main__":
    main()
