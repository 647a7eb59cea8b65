"""Fit and sample each table at default settings, and have the referee score the result.

    python benchmarks/quality.py DATA OUT [TABLE ...] [--seeds N] [--quality best]
        [--peers-python PYTHON] [--peers NAME ...]

DATA holds TABLE.parquet files. PYTHON is the interpreter of an environment with the peers, which
are then run on the same splits. Times are CPU seconds on one thread, without imports. Each run
leaves OUT/TABLE/MODEL-SEED.json, and is not run again while that is there.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import runs  # isort: skip  # First, because it sets the number of threads.

import pyarrow.parquet as pq
from referee import tables as referee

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
PEER_TABLES = ("adult", "magic", "shoppers", "default", "beijing")
PEERS = ("cart", "argn", "argn-fixed")
MAX_ROWS_FOR_THREE_SEEDS = 90_000


def split_folder(table: str, args: argparse.Namespace) -> Path:
    folder = args.out / table
    if not (folder / "test.parquet").exists():
        referee.split(args.data / f"{table}.parquet", folder)
    return folder


def measure(model: Synthesizer, seed: int, run: Path) -> dict[str, float]:
    folder, rows_file = run.parent, Path(f"{run}.parquet")
    train = pq.read_table(folder / "train.parquet")
    rows, seconds = runs.fit_and_sample(model, train, len(train), seed)
    pq.write_table(rows, rows_file)
    model.save(run)
    return seconds | referee.score(folder, rows_file, TARGETS.get(folder.name))


def measure_peer(python: Path, peer: str, run: Path) -> dict[str, float]:
    folder, rows_file = run.parent, Path(f"{run}.parquet")
    seconds = runs.run_peer(python, peer, folder / "train.parquet", rows_file)
    return seconds | referee.score(folder, rows_file, TARGETS[folder.name])


def results(table: str, args: argparse.Namespace) -> Iterator[dict]:
    folder = split_folder(table, args)
    is_small = pq.read_metadata(args.data / f"{table}.parquet").num_rows <= MAX_ROWS_FOR_THREE_SEEDS
    for seed in range(args.seeds or (3 if is_small else 1)):
        model = Synthesizer(seed=seed, protection=PROTECTION.get(table, {}), quality=args.quality)
        yield runs.recorded(folder, args.quality, seed, partial(measure, model, seed))
    if args.peers_python and table in PEER_TABLES:
        for peer in args.peers:
            yield runs.recorded(folder, peer, 0, partial(measure_peer, args.peers_python, peer))


def main() -> None:
    parser = runs.parser(__doc__, TARGETS)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--quality", default="default", choices=["default", "best"])
    parser.add_argument("--peers-python", type=Path)
    parser.add_argument("--peers", nargs="+", default=PEERS, choices=PEERS)
    args = parser.parse_args()
    runs.warm_up()
    runs.print_means([result for table in args.names for result in results(table, args)])


if __name__ == "__main__":
    main()
