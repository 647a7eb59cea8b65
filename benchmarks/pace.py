"""What a second Dask worker gains, and sampling's memory.

    python benchmarks/pace.py DATA [CASE ...]

DATA holds adult.parquet. Run it on an idle machine: `dask`, the default, is in wall seconds.
"""

import argparse
import os
import tempfile
from pathlib import Path

from scale import generate, run

from prefect_synth.deployments.servers.connection import prefect_api
from prefect_synth.tasks.runtime.surroundings import quiet_tools

CASES = ("dask", "memory")


def memory() -> None:
    run("fit", generate("narrow", (20_000, 5, 50)), "model")
    for rows in (2_000_000, 20_000_000):
        cost = run("sample", "model", "rows.parquet", "--rows", rows)
        figures = f"{cost.gigabytes:.3f} GB, {cost.cpu:.0f} CPU s, exit {cost.status}"
        print(f"Sampling {rows:,} rows of 5 columns: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    adult, cases = arguments.data.resolve() / "adult.parquet", set(arguments.cases or CASES[:1])
    if unknown := cases - set(CASES):
        parser.error(f"no such case: {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"SYNTH_HOME": f"{scratch}/home", "SYNTH_ARTIFACTS": f"{scratch}/artifacts"}
        if "dask" in cases:
            with quiet_tools(), prefect_api(meanwhile="pace_flow"):
                from pace_flow import train_and_time_dask  # only once telemetry is off

                train_and_time_dask(adult)
        if "memory" in cases:
            memory()


if __name__ == "__main__":
    main()
