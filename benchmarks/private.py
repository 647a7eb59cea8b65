"""Fit each table under differential privacy, and have an outside referee score the result.

    python benchmarks/private.py DATA BENCH OUT [TABLE ...] [--epsilons 0.5,1,4,8] [--runs 1]

Only the target is declared. Each fit has a process of its own, whose peak memory is reported.
Times are CPU seconds on one thread, without imports.
"""

import argparse
import json
import logging
import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
from quality import TARGETS, last_json

from synth import Synthesizer

TABLES = ["adult", "shoppers", "default", "census"]


def fit_and_sample(folder: Path, epsilon: float) -> dict[str, float]:
    logging.disable(logging.WARNING)
    train = pq.read_table(folder / "train.parquet")
    model = Synthesizer(protection={"epsilon": epsilon}, target=TARGETS[folder.name])
    started = time.process_time()
    model.fit(train)
    seconds = time.process_time() - started
    pq.write_table(model.sample(len(train), seed=0), folder / "private.parquet")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"fit": round(seconds, 1), "gb": round(peak, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "bench", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--epsilons", default="0.5,1,4,8")
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    referee = [sys.executable, args.bench / "referee.py"]
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    for table in args.tables:
        folder = args.out / table
        if not folder.exists():
            subprocess.run([*referee, "split", args.data / f"{table}.parquet", folder], check=True)
        for epsilon in map(float, args.epsilons.split(",") * args.runs):
            cost = pool.submit(fit_and_sample, folder, epsilon).result()
            scores = last_json(
                *referee, "score", folder, folder / "private.parquet", TARGETS[table]
            )
            print(table, epsilon, json.dumps(cost | scores), flush=True)
    pool.shutdown()


if __name__ == "__main__":
    main()
