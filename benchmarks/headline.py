"""The README's figures, by this project's own scores.

    python benchmarks/headline.py DATA [TABLE ...]

DATA holds TABLE.parquet files. Times are CPU seconds on one thread, without imports.
"""

import logging
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
from quality import PEER_TABLES, TARGETS

import synth
from synth.tables import split_holdout


def line(data: Path, name: str) -> str:
    train, holdout = split_holdout(pq.read_table(data / f"{name}.parquet"), 0.2, 0)
    started = time.process_time()
    model = synth.Synthesizer().fit(train)
    seconds = time.process_time() - started
    rows = model.sample(len(train), seed=0)
    scores = synth.evaluate(train, rows, holdout=holdout, target=TARGETS[name]).metrics()
    figures = (scores[key] for key in ("fidelity/detection", "efficacy/auc", "efficacy/auc_real"))
    return f"| {name} | {seconds:.0f} | {' | '.join(f'{one:.2f}' for one in figures)} |"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print("| Table | Fit, s | Detection | Utility | Real rows' utility |\n|---|--:|--:|--:|--:|")
    for table in sys.argv[2:] or PEER_TABLES:
        print(line(Path(sys.argv[1]), table), flush=True)
