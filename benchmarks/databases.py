"""Fit and sample each database at default settings, and have an outside referee score the result.

    python benchmarks/databases.py DATA BENCH OUT [NAME ...] [--seeds 1]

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


def referee(bench: Path, *arguments: object) -> str:
    command = [sys.executable, bench / "families.py", *arguments]
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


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


if __name__ == "__main__":
    main()
