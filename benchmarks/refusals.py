"""How often the gate refuses the default model's own rows, with no spec.

    python benchmarks/refusals.py DATA [TABLE ...] [--seeds 5]

Each seed splits, fits, samples and judges as a release does, with no server. A database is named
related/NAME.
"""

import argparse
import json
import logging
import time
from pathlib import Path

import pyarrow.parquet as pq

from synth.fitting.deciding import decide_dataset
from synth.gate import Verdict, judge
from synth.metrics.scorecard import score_dataset
from synth.release.series.holdout import HoldoutKey
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from synth.synthesizer.engine import Engine

SMALLEST = ["penguins", "titanic", "retail", "telco", "news", "shoppers", "magic", "diabetes"]


def read(path: Path) -> tuple[dict, dict]:
    """The tables, and the spec's keys that link them."""
    if not path.is_dir():
        return {"rows": pq.read_table(f"{path}.parquet")}, {}
    keys = json.loads((path / "schema.json").read_text())
    return {name: pq.read_table(path / f"{name}.parquet") for name in keys["tables"]}, keys


def verdict_of(path: Path, seed: int) -> Verdict:
    source, keys = read(path)
    model = Engine(DatabaseSpec(**keys, seed=seed))
    decisions = decide_dataset(source, model.spec)
    _, train, holdout = HoldoutKey(secret=f"{seed:064x}").split(source, decisions, 0.2)
    model.fit_transformer(train, decisions=decisions, whole=source).train(train)
    rows = model.sample(decisions.roots, seed=seed)
    scores = score_dataset(train, holdout, rows, decisions, seed=seed)
    return judge(scores, GatePolicy(), made_by=model.spec)


def print_refusals(data: Path, tables: list[str], seeds: int) -> None:
    logging.disable(logging.WARNING)
    refused = 0
    for table in tables:
        for seed in range(seeds):
            started = time.process_time()
            verdict = verdict_of(data / table, seed)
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
