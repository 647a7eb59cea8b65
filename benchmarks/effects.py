"""How many of a regression's clear effects the default model keeps, and which it does not.

    python benchmarks/effects.py DATA [TABLE ...] [--seeds N]

DATA holds TABLE.parquet files. A table is split as a release splits it, by person.
"""

import argparse
import logging
from pathlib import Path

import pyarrow.parquet as pq

from synth import Synthesizer
from synth.dataset.split import split_holdout
from synth.inference.decisions import decide
from synth.metrics.scorecard import score
from synth.release.reports.conclusions import conclusions
from synth.spec.fitting import FitSpec

TARGETS = {"diabetes": "readmitted", "telco": "Churn", "adult": "income"}


def measure(data: Path, name: str, seed: int) -> tuple[str, list[str]]:
    """A line of the table, and the effects that went wrong."""
    table = pq.read_table(data / f"{name}.parquet")
    decisions = decide(table, FitSpec())
    train, holdout = split_holdout(table, 0.2, seed, decisions.people(decisions.typed(table)))
    rows = Synthesizer(seed=seed, target=TARGETS[name]).fit(train).sample(len(table), seed=seed)
    found = score(train, holdout, rows, target=TARGETS[name], decisions=decisions).effects
    counts = [found.clear, *map(found.count, ("kept", "reversed", "invented"))]
    shares = [found.kept.value, found.expected, found.kept.real, found.size]
    cells = [name, seed, *counts, *(f"{share:.0%}" for share in shares)]
    wrong = [
        f"- {name}, seed {seed}, {one.fate}: {one.column} is {one.change}; "
        f"{one.outcome} {one.real} in real rows, {one.synthetic} in synthetic ones"
        for one in conclusions(found, decisions, decisions.typed(train))
        if one.fate != "kept"
    ]
    return f"| {' | '.join(map(str, cells))} |", wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TARGETS))
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    header = "Seed | Clear | Kept | Reversed | Made-up | Share kept | Expected | Holdout | Size"
    print(f"| Table | {header} |\n|---|{'--:|' * 9}")
    wrong = []
    for name in arguments.tables or TARGETS:
        for seed in range(arguments.seeds):
            line, own = measure(arguments.data, name, seed)
            print(line, flush=True)
            wrong += own
    print("", *wrong, sep="\n")


if __name__ == "__main__":
    main()
