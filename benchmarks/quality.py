"""Fit and sample each table at default settings, and have an outside referee score the result.

    python benchmarks/quality.py DATA BENCH OUT [--tables adult,magic] [--peers-python PYTHON]
        [--quality best] [--seeds N]

DATA holds TABLE.parquet files, and BENCH holds referee.py and peer.py. With --peers-python, the
interpreter of an environment that has the peers, they are run on the same splits. Times are CPU
seconds on one thread, without imports. Results that are already in OUT are not run again.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import pandas as pd
import pyarrow.parquet as pq

from synth import Synthesizer

TARGETS = {
    "adult": "income",
    "magic": "class",
    "shoppers": "Revenue",
    "default": "default_payment_next_month",
    "beijing": "pm2.5",
    "news": "shares",
    "penguins": "species",
    "titanic": "Survived",
    "covertype": "Cover_Type",
    "flights": "arr_delay",
    "census": "income",
    "credit": "Class",
}
# Tail numbers look like people, and the referee would count their made-up values as error.
PROTECTION = {"flights": {"person": False}}
PEER_TABLES = ("adult", "magic", "shoppers", "default")
PEERS = ("argn", "argn-fixed")
MOST_ROWS_FOR_THREE_SEEDS = 90_000


def last_json(*command: object) -> dict[str, float]:
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def run_default_model(folder: Path, seed: int, out: Path, quality: str) -> dict[str, float]:
    train = pq.read_table(folder / "train.parquet")
    started = time.process_time()
    protection = PROTECTION.get(folder.name, {})
    model = Synthesizer(seed=seed, protection=protection, quality=quality).fit(train)
    fitted = time.process_time()
    rows = model.sample(len(train), seed=seed)
    seconds = {"fit": fitted - started, "sample": time.process_time() - fitted}
    pq.write_table(rows, out)
    model.save(out.with_suffix(""))
    return seconds


def measure(table: str, model: str, seed: int, args: argparse.Namespace) -> dict[str, object]:
    folder = args.out / table
    rows, result = (folder / f"{model}-{seed}.{kind}" for kind in ("parquet", "json"))
    if not result.exists():
        if model in PEERS:
            seconds = last_json(args.peers_python, args.bench / "peer.py", model, folder, rows)
        else:
            seconds = run_default_model(folder, seed, rows, args.quality)
        referee = [sys.executable, args.bench / "referee.py"]
        result.write_text(
            json.dumps(seconds | last_json(*referee, "score", folder, rows, TARGETS[table]))
        )
    return {"table": table, "model": model} | json.loads(result.read_text())


def runs(table: str, args: argparse.Namespace) -> list[tuple[str, int]]:
    source, folder = args.data / f"{table}.parquet", args.out / table
    if not (folder / "test.parquet").exists():
        subprocess.run(
            [sys.executable, args.bench / "referee.py", "split", source, folder], check=True
        )
    seeds = 3 if pq.read_metadata(source).num_rows <= MOST_ROWS_FOR_THREE_SEEDS else 1
    peers = PEERS if args.peers_python and table in PEER_TABLES else ()
    ours = "autoregressive" + "-best" * (args.quality == "best")
    return [(peer, 0) for peer in peers] + [(ours, seed) for seed in range(args.seeds or seeds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "bench", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tables", default=",".join(TARGETS))
    parser.add_argument("--peers-python", type=Path)
    parser.add_argument("--quality", default="default", choices=["default", "best"])
    parser.add_argument("--seeds", type=int)
    args = parser.parse_args()
    Synthesizer(epochs=1).fit(pd.DataFrame({"imports": range(200), "warmed": [0, 1] * 100}))
    results = [
        measure(table, model, seed, args)
        for table in args.tables.split(",")
        for model, seed in runs(table, args)
    ]
    print(pd.DataFrame(results).groupby(["table", "model"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
