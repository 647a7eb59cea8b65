"""What quality.py, databases.py and private.py share: one JSON file a run, and a table of means."""

import argparse
import json
import logging
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import pandas as pd

import synth


def parser(description: str, names: Iterable[str]) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    arguments.add_argument("data", type=Path)
    arguments.add_argument("out", type=Path)
    arguments.add_argument("names", nargs="*", default=list(names))
    return arguments


def warm_up() -> None:
    """Pay for the lazy imports before anything is timed, and say what they cost."""
    logging.disable(logging.WARNING)
    model, started = synth.Synthesizer(epochs=1), time.process_time()
    model.fit(pd.DataFrame({"imports": range(200), "warmed": [0, 1] * 100}))
    print(f"first use: {time.process_time() - started:.2f} s", flush=True)


def fit_and_sample(model, train, count: int, seed: int) -> tuple[object, dict[str, float]]:
    started = time.process_time()
    model.fit(train)
    fitted = time.process_time()
    rows = model.sample(count, seed=seed)
    return rows, {"fit": fitted - started, "sample": time.process_time() - fitted}


def run_peer(python: Path, peer: str, train: Path, out: Path) -> dict[str, float]:
    command = [python, Path(__file__).with_name("peers.py"), peer, train, out]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def recorded(folder: Path, model: str, seed: int, measure: Callable[[Path], dict]) -> dict:
    """The figures in FOLDER/MODEL-SEED.json. If it is missing, `measure` gives them first.

    `measure` is given that path without its suffix, for what else the run leaves.
    """
    result = folder / f"{model}-{seed}.json"
    if not result.exists():
        figures = measure(folder / f"{model}-{seed}")
        unfinished = result.with_suffix(".tmp")
        unfinished.write_text(json.dumps(figures))
        unfinished.replace(result)
        print(folder.name, model, seed, json.dumps(figures), flush=True)
    return {"data": folder.name, "model": model} | json.loads(result.read_text())


def print_means(results: list[dict]) -> None:
    groups = pd.DataFrame(results).groupby(["data", "model"], sort=False)
    print(groups.mean(numeric_only=True).round(3).assign(runs=groups.size()).to_string())
