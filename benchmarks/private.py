"""Fit each table under differential privacy, and have the referee score the result.

    python benchmarks/private.py DATA OUT [TABLE ...] [--epsilons 0.5,1,4,8] [--runs 1]

Only the target is declared. Each fit has a process of its own, whose peak memory is reported.
Times are CPU seconds on one thread, without imports. Each run leaves
OUT/TABLE/epsilon-EPSILON-RUN.json, and is not run again while that is there.
"""

import logging
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import runs  # isort: skip  # First, because it sets the number of threads.

import pyarrow.parquet as pq
from quality import TARGETS, split_folder
from referee import tables as referee

from synth import Synthesizer

TABLES = ["adult", "shoppers", "default", "census"]


def fit_and_sample(epsilon: float, rows_file: Path) -> dict[str, float]:
    logging.disable(logging.WARNING)
    folder = rows_file.parent
    train = pq.read_table(folder / "train.parquet")
    model = Synthesizer(protection={"epsilon": epsilon}, target=TARGETS[folder.name])
    rows, seconds = runs.fit_and_sample(model, train, len(train), seed=0)
    pq.write_table(rows, rows_file)
    return seconds | {"gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


def measure(epsilon: float, run: Path) -> dict[str, float]:
    rows_file = Path(f"{run}.parquet")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        cost = pool.submit(fit_and_sample, epsilon, rows_file).result()
    return cost | referee.score(run.parent, rows_file, TARGETS[run.parent.name])


def main() -> None:
    parser = runs.parser(__doc__, TABLES)
    parser.add_argument("--epsilons", default="0.5,1,4,8")
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    results = [
        runs.recorded(split_folder(table, args), f"epsilon-{size:g}", run, partial(measure, size))
        for table in args.names
        for size in map(float, args.epsilons.split(","))
        for run in range(args.runs)
    ]
    runs.print_means(results)


if __name__ == "__main__":
    main()
