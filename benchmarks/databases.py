"""Fit and sample each database at default settings, and have the referee score the result.

    python benchmarks/databases.py DATA OUT [NAME ...] [--seeds 1] [--peers-python PYTHON]

DATA holds a folder for each database, with schema.json and TABLE.parquet files. Times are CPU
seconds on one thread, without imports. Each run leaves OUT/NAME/MODEL-SEED.json, and is not run
again while that is there.
"""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import runs  # isort: skip  # First, because it sets the number of threads.

import pyarrow.parquet as pq
from referee import families as referee

from synth import DatabaseSynthesizer

NAMES = ["cdnow", "rossmann", "berka", "lahman", "olist"]
PEER_NAMES = NAMES[:2]


def measure(seed: int, run: Path) -> dict:
    train = run.parent / "train"
    schema = json.loads((train / "schema.json").read_text())
    tables = {name: pq.read_table(train / f"{name}.parquet") for name in schema["tables"]}
    model = DatabaseSynthesizer(**schema, seed=seed)
    drawn, seconds = runs.fit_and_sample(model, tables, len(tables[schema["root"]]), seed)
    run.mkdir(exist_ok=True)
    for name, table in drawn.items():
        pq.write_table(table, run / f"{name}.parquet")
    return seconds | referee.score(run.parent, run)


def measure_peer(python: Path, run: Path) -> dict:
    seconds = runs.run_peer(python, "argn", run.parent / "train", run)
    return seconds | referee.score(run.parent, run)


def results(name: str, args: argparse.Namespace) -> Iterator[dict]:
    folder = args.out / name
    if not (folder / "test/schema.json").exists():
        referee.split(args.data / name, folder)
    for seed in range(args.seeds):
        yield runs.recorded(folder, "default", seed, partial(measure, seed))
    if args.peers_python and name in PEER_NAMES:
        yield runs.recorded(folder, "argn", 0, partial(measure_peer, args.peers_python))


def main() -> None:
    parser = runs.parser(__doc__, NAMES)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--peers-python", type=Path)
    args = parser.parse_args()
    runs.warm_up()
    runs.print_means([result for name in args.names for result in results(name, args)])


if __name__ == "__main__":
    main()
