"""TabularARGN's sequential mode, at its defaults but for a time limit, on a root and its child.

    PEERS_PYTHON benchmarks/argn_sequences.py TRAIN OUT

databases.py runs it. It prints its CPU seconds, without imports.
"""

import json
import resource
import sys
from pathlib import Path

import pandas as pd
from mostlyai.engine import TabularARGN

MOST_MINUTES = 18


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main(train: Path, out: Path) -> None:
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
    steps = TabularARGN(random_state=0, max_training_time=MOST_MINUTES, **context)
    steps.fit(rows)
    fitted = cpu_seconds()
    drawn = (flat.sample(len(parents)) if flat else traits).assign(**{key: range(len(parents))})
    drawn_rows = steps.sample(ctx_data=drawn).astype({link: "int64"})
    seconds = {"fit": round(fitted - started, 1), "sample": round(cpu_seconds() - fitted, 1)}
    # Its `sample` does not keep a parent's rows in order, so they get the benefit of a sort.
    drawn_rows = drawn_rows.sort_values([link, order], kind="stable")
    out.mkdir(exist_ok=True)
    for name, frame in {root: drawn, child: drawn_rows}.items():
        frame.to_parquet(out / f"{name}.parquet", index=False)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
