"""Time and memory of the `synth` command, from `--help` to a source of ten million rows.

    python benchmarks/scale.py [CASE...]

The tables are generated. Prints a Markdown table.
The case `sources` also reads PostgreSQL if --postgres names a database that it may write to.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from synth.sources.writing import write_blocks

SYNTH = str(Path(sys.executable).with_name("synth"))
GROUP_ROWS = 250_000
# Rows, columns, and the distinct values of the largest category.
SHAPES = {
    "usual": (50_000, 20, 500),
    "rows": (500_000, 20, 500),
    "columns": (50_000, 200, 500),
    "categories": (50_000, 20, 5_000),
    "wide": (20_000, 500, 500),
    "huge": (10_000_000, 20, 500),
}
CASES = ("startup", "sampling", "sources", *SHAPES)


class Cost(NamedTuple):
    cpu: float
    wall: float
    gigabytes: float
    status: int


def run(*arguments: object) -> Cost:
    """CPU time and peak resident memory count the command and its Prefect server together."""
    started, peak = time.monotonic(), 0
    process = subprocess.Popen([SYNTH, *map(str, arguments)], stdout=sys.stderr)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if time.monotonic() - started > 1:
            with suppress(psutil.Error):
                own = psutil.Process(process.pid)
                peak = max(peak, sum(p.memory_info().rss for p in (own, *own.children(True))))
        time.sleep(min(0.25, (time.monotonic() - started) / 50))
    _, status, usage = ended
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
    return Cost(cpu, wall, peak / 1e9, os.waitstatus_to_exitcode(status))


def generated_block(start: int, rows: int, columns: int, categories: int) -> pa.Table:
    """A key, a timestamp, money, a large category, and then columns that share hidden factors."""
    rng = np.random.default_rng(start)
    factors = rng.normal(size=(4, rows))
    seconds = (
        1_700_000_000
        + rng.integers(0, 365, rows) * 86_400
        + rng.triangular(0, 5e4, 86_400, rows).astype(int)
    )
    product = (categories * rng.random(rows) ** 2).astype(int)
    table = {
        "order_id": 100_000_000 + 37 * (start + np.arange(rows)),
        "placed_at": pa.array(seconds * 1000, pa.timestamp("ms", "UTC")),
        "amount": pc.round(np.exp(3 + factors[0]), 2).cast(pa.decimal128(12, 2)),
        "product": pc.binary_join_element_wise("p", pa.array(product).cast(pa.string()), ""),
        "returned": factors[0] + factors[1] + rng.normal(size=rows) > 2,
    }
    grades = pa.array(["lowest", "low", "middle", "high", "highest", "exceptional"])
    for index in range(len(table), columns):
        value = factors[index % 4] + 0.5 * factors[index // 4 % 4] + rng.normal(size=rows)
        if index % 3 == 0:
            table[f"grade_{index}"] = grades.take(np.digitize(value, [-2, -1, 0, 1, 6]))
        elif index % 3 == 1:
            table[f"measure_{index}"] = pa.array(value.round(3), mask=factors[3] > 1.5)
        else:
            table[f"count_{index}"] = rng.poisson(np.exp(2 + value / 2))
    return pa.table(table)


def generate(name: str, shape: tuple[int, int, int] | None = None) -> str:
    rows, *rest = shape or SHAPES[name]
    starts = range(0, rows, GROUP_ROWS)
    blocks = (generated_block(start, min(GROUP_ROWS, rows - start), *rest) for start in starts)
    write_blocks(blocks, generated_block(0, 1, *rest).schema, f"{name}.parquet")
    return f"{name}.parquet"


def compare_sources(postgres: str | None) -> Iterator[tuple[str, Cost]]:
    """Little training and few rows out, so that reading is as much of the cost as it can be."""
    parquet = generate("long", (10_000_000, 8, 500))
    duckdb.read_parquet(parquet).write_csv("long.csv")
    sources = {"Parquet": {"source": parquet}, "CSV": {"source": "long.csv"}}
    if postgres:
        load_into(postgres, "long.csv")
        sources["PostgreSQL"] = {"source": postgres, "table": "synth_scale"}
    for kind, keys in sources.items():
        Path("long.yaml").write_text(json.dumps(keys | {"name": kind, "rows": 100_000}))
        yield f"10 million rows from {kind}", run("release", "long.yaml", "--epochs", 1)


def load_into(postgres: str, csv: str) -> None:
    import psycopg

    columns = "order_id bigint, placed_at timestamptz, amount numeric(12, 2), product text, "
    columns += "returned boolean, count_5 bigint, grade_6 text, measure_7 float"
    with psycopg.connect(postgres) as connection, Path(csv).open("rb") as file:
        connection.execute(f"CREATE TABLE synth_scale ({columns})")
        with connection.cursor().copy("COPY synth_scale FROM STDIN (FORMAT csv, HEADER)") as copy:
            shutil.copyfileobj(file, copy)


def measure(case: str, postgres: str | None) -> Iterator[tuple[str, Cost]]:
    if case == "startup":
        Path("bad.yaml").write_text("source: a.parquet\nmodle: ctgan\n")
        for arguments in (["--help"], ["release", "bad.yaml"]):
            median = statistics.median_low(run(*arguments) for _ in range(5))
            yield f"`synth {' '.join(arguments)}`", median
    elif case == "sampling":
        run("fit", generate("usual"), "model")
        for rows in (100_000, 1_000_000, 10_000_000):
            yield f"Sampling {rows:,} rows", run("sample", "model", "rows.parquet", "--rows", rows)
    elif case == "sources":
        yield from compare_sources(postgres)
    else:
        title = "{:,} rows, {} columns, {:,} categories".format(*SHAPES[case])
        yield title, run("release", generate(case), "--target", "returned")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {unknown.pop()}")
    print("| Case | CPU s | Wall s | Peak GB | Exit |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SYNTH_HOME"] = f"{scratch}/home"
        for case in arguments.cases or CASES:
            for title, cost in measure(case, arguments.postgres):
                figures = f"{cost.cpu:.2f} | {cost.wall:.2f} | {cost.gigabytes:.2f}"
                print(f"| {title} | {figures} | {cost.status} |", flush=True)


if __name__ == "__main__":
    main()
