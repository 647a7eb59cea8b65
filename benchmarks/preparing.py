"""What happens before training, on real tables: python benchmarks/preparing.py DATA_FOLDER

Prints the CPU time of `fit_transformer`, how often the relations of flights hold in sampled rows,
and what becomes of each file in DATA_FOLDER/parquet-testing.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from synth import InputError, Synthesizer
from synth.sources.opening import read_table

TABLES = ("shoppers", "magic", "adult", "default", "news", "covertype", "flights", "census")


def many_categories() -> pa.Table:
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(1_000_000) % 100_000)
    names = pa.array([f"K{code}" for code in range(100_000)])
    return pa.table({"code": names.take(codes), "amount": rng.normal(size=len(codes))})


def many_columns(rows: int = 20_000) -> pa.Table:
    rng = np.random.default_rng(0)
    makers = [
        lambda: rng.normal(size=rows).round(2),
        lambda: rng.choice(list("abcdef"), rows),
        lambda: rng.poisson(rng.integers(3, 500), rows),
        lambda: pa.array(rng.lognormal(size=rows), mask=rng.random(rows) < 0.1),
        lambda: rng.random(rows) < 0.2,
    ]
    return pa.table({f"c{at}": makers[at % len(makers)]() for at in range(500)})


def time_preparing(name: str, table: pa.Table) -> None:
    started = time.process_time()
    found = Synthesizer().fit_transformer(table).relations
    seconds = time.process_time() - started
    print(f"| {name} | {len(table):,} x {table.num_columns} | {seconds:.2f} | {len(found)} |")


def kept_relations(flights: pd.DataFrame) -> dict[str, float]:
    """Worked out from the meaning of the columns, with none of the library's code."""
    local = flights.time_hour.dt.tz_convert("America/New_York").dt
    tests = {part: getattr(local, part) == flights[part] for part in ("month", "day", "hour")}
    tests["schedule"] = flights.hour * 100 + flights.minute == flights.sched_dep_time
    tests["nulls"] = flights.arr_delay.isna() == flights.air_time.isna()
    for end in ("dep", "arr"):
        known = flights[[f"sched_{end}_time", f"{end}_time", f"{end}_delay"]].dropna()
        planned, actual = (known.iloc[:, at] // 100 * 60 + known.iloc[:, at] % 100 for at in (0, 1))
        tests[f"{end}_time"] = (planned + known.iloc[:, 2] - actual) % 1440 == 0
    return {name: float(held.mean()) for name, held in tests.items()}


def outcome(file: Path) -> str:
    try:
        table = read_table(str(file))
        rows = Synthesizer(options={"steps": 2}).fit(table).sample(50, seed=0)
    except InputError as error:
        return "refused: " + str(error).replace(str(file), "the file").split(":")[0].split(".")[0]
    return "fits" if rows.schema == table.schema else "has another schema"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    pa.set_cpu_count(1)
    for name in TABLES:
        time_preparing(name, read_table(str(data / f"{name}.parquet")))
    time_preparing("100,000 categories", many_categories())
    time_preparing("500 columns", many_columns())
    flights = read_table(str(data / "flights.parquet"))
    rows = Synthesizer(options={"steps": 300}).fit(flights).sample(100_000, seed=0)
    print(kept_relations(rows.to_pandas()))
    print(Counter(map(outcome, sorted((data / "parquet-testing").glob("*.parquet")))))


if __name__ == "__main__":
    main()
