"""How often the gate refuses the default model's own rows, with no spec.

    python benchmarks/refusals.py DATA [TABLE ...] [--seeds 5]

Each seed splits, fits, samples and judges as a release does, with no server.
"""

import argparse
import logging
import time
from pathlib import Path

import pyarrow.parquet as pq

from synth import Synthesizer
from synth.fitting.decisions import decide
from synth.gate import Verdict, judge
from synth.metrics.scorecard import score
from synth.spec.gate import GatePolicy
from synth.tables import split_holdout

SMALLEST = ["penguins", "titanic", "retail", "telco", "news", "shoppers", "magic", "diabetes"]


def verdict_of(file: Path, seed: int) -> Verdict:
    table, model = pq.read_table(file), Synthesizer(seed=seed)
    decisions = decide(table, model.spec)
    train, holdout = split_holdout(table, 0.2, seed, decisions.people(table))
    model.fit_transformer(train, decisions=decisions, whole=table).train(train)
    rows = model.sample(len(table), seed=seed)
    scores = score(train, holdout, rows, seed=seed, decisions=decisions)
    return judge(scores, GatePolicy(), made_by=model.spec)


def print_refusals(data: Path, tables: list[str], seeds: int) -> None:
    logging.disable(logging.WARNING)
    refused = 0
    for table in tables:
        for seed in range(seeds):
            started = time.process_time()
            verdict = verdict_of(data / f"{table}.parquet", seed)
            refused += not verdict.passed
            print(f"{table}, seed {seed}, {time.process_time() - started:.0f} s:", end=" ")
            print(verdict.explain(), flush=True)
    print(f"The default model's releases refused: {refused} of {len(tables) * seeds}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=SMALLEST)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    print_refusals(args.data, args.tables, args.seeds)


if __name__ == "__main__":
    main()
