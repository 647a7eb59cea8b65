"""Fit another package's model at its defaults, sample from it, and print its CPU seconds as JSON.

    PEERS_PYTHON benchmarks/peers.py cart|argn|argn-fixed TRAIN OUT

TRAIN is a Parquet file, or a database of one root table and one ordered child. quality.py and
databases.py run this in an environment that has `mostlyai-engine` and `synthyverse`.
`first_use` is what the first fit of a process adds, in lazy imports.
"""

import json
import resource
import sys
from pathlib import Path

import pandas as pd

MAX_MINUTES_FOR_SEQUENCES = 18
# synthpop's published method: one tree a column, in the table's order.
CART = {"K": 1, "order": "original", "subsample": 1.0, "honest_trees": False, "n_jobs": 1}


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed_fit(peer: str, rows: pd.DataFrame) -> tuple[object, float]:
    if peer == "cart":
        from synthyverse.generators import SynthyverseGenerator

        is_numeric = pd.api.types.is_numeric_dtype
        discrete = [name for name, own in rows.items() if not is_numeric(own) or own.nunique() <= 2]
        model, arguments = SynthyverseGenerator("synthpop", CART), [discrete]
    else:
        from mostlyai.engine import TabularARGN

        is_flexible = peer != "argn-fixed"
        model, arguments = TabularARGN(random_state=0, enable_flexible_generation=is_flexible), []
    started = cpu_seconds()
    model.fit(rows, *arguments)
    return model, cpu_seconds() - started


def run_on_table(peer: str, train: Path, out: Path) -> dict[str, float]:
    rows = pd.read_parquet(train)
    first, second = (timed_fit(peer, rows.iloc[:100, :2])[1] for _ in range(2))
    model, fit = timed_fit(peer, rows)
    fitted = cpu_seconds()
    drawn = model.sample(len(rows))
    seconds = {"fit": fit, "sample": cpu_seconds() - fitted, "first_use": first - second}
    drawn.to_parquet(out, index=False)
    return seconds


def run_on_database(train: Path, out: Path) -> dict[str, float]:
    from mostlyai.engine import TabularARGN

    schema = json.loads((train / "schema.json").read_text())
    root, child = schema["tables"]
    key, (link,) = schema["tables"][root]["key"], schema["tables"][child]["parents"]
    order = schema["tables"][child]["order"]
    parents, rows = (pd.read_parquet(train / f"{name}.parquet") for name in (root, child))
    rows[order] = pd.to_datetime(rows[order])
    traits = parents.drop(columns=key)
    started = cpu_seconds()
    flat = TabularARGN(random_state=0).fit(traits) if len(traits.columns) else None
    context = {"tgt_context_key": link, "ctx_data": parents, "ctx_primary_key": key}
    steps = TabularARGN(random_state=0, max_training_time=MAX_MINUTES_FOR_SEQUENCES, **context)
    steps.fit(rows)
    fitted = cpu_seconds()
    drawn = (flat.sample(len(parents)) if flat else traits).assign(**{key: range(len(parents))})
    drawn_rows = steps.sample(ctx_data=drawn).astype({link: "int64"})
    seconds = {"fit": fitted - started, "sample": cpu_seconds() - fitted}
    # Its `sample` does not keep a parent's rows in order, so they get the benefit of a sort.
    drawn_rows = drawn_rows.sort_values([link, order], kind="stable")
    out.mkdir(exist_ok=True)
    for name, frame in {root: drawn, child: drawn_rows}.items():
        frame.to_parquet(out / f"{name}.parquet", index=False)
    return seconds


if __name__ == "__main__":
    peer, train, out = sys.argv[1], *map(Path, sys.argv[2:])
    seconds = run_on_database(train, out) if train.is_dir() else run_on_table(peer, train, out)
    print(json.dumps(seconds))
