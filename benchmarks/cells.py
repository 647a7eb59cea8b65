"""Runs cells of `synth benchmark` with no servers, for tuning a model or filling a leaderboard.

    python benchmarks/cells.py DATA MODEL,... TABLE,... [--max-minutes M] [--epochs N] [--out DIR]

With --out, finished cells are kept there and are not run again, and `synth benchmark --out DIR`
takes them for its own. Without it nothing is stored.
"""

import argparse
import time

from synth.benchmark.cells import CellStore, run_trial
from synth.benchmark.datasets import find_datasets
from synth.benchmark.trials import plan_trials
from synth.spec.benchmark import DEFAULT_MINUTES, BenchmarkSpec


def main(options):
    spec = BenchmarkSpec.parse(
        {
            "models": options.models.split(","),
            "max_minutes": options.max_minutes,
            "epochs": options.epochs,
            "seeds": options.seeds,
        }
    )
    store = CellStore(options.out) if options.out else None
    for trial in plan_trials(spec, find_datasets(options.tables.split(","), options.data, None)):
        if trial.fit is None and "real" not in options.models.split(","):
            continue
        started = time.process_time()
        if not (cell := store and store.get(trial)):
            cell = store.put(run_trial(trial)) if store else run_trial(trial)
        scores = " ".join(f"{name.split('/')[-1]}={x:.3f}" for name, x in cell.scores.items())
        costs = f"fit {cell.fit_cpu_seconds:.0f}, all {time.process_time() - started:.0f}"
        print(f"{trial}: {scores} (CPU seconds: {costs})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("models", help="each is real, or MODEL[:PRESET][:OPTION=VALUE]...")
    parser.add_argument("tables")
    parser.add_argument("--max-minutes", type=float, default=DEFAULT_MINUTES)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out")
    main(parser.parse_args())
