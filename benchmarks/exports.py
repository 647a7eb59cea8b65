"""Time `synth export` against a bare COPY, and kill exports while a reader reads.

    python benchmarks/exports.py pace [--rows 10000000]
    python benchmarks/exports.py kills [--kills 20] [--kinds postgres mariadb sqlite duckdb]

It starts its own servers, as the tests do. The releases are written directly, with no model.
"""

import argparse
import multiprocessing
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

from synth.sources.example import example_table
from tests.databases import engine, run
from tests.exports import Release, ask
from tests.mariadb import mariadb_server
from tests.postgres import PASSWORD, postgres_server

PEOPLE, ORDERS = 2_000, 20_000
TABLES = {"people": PEOPLE, "orders": ORDERS}
MIGRATIONS = (
    "CREATE TABLE people (id INTEGER PRIMARY KEY, version INTEGER)",
    """CREATE TABLE orders (id INTEGER PRIMARY KEY, person INTEGER, version INTEGER,
        FOREIGN KEY (person) REFERENCES people (id))""",
)
PROCESSES = multiprocessing.get_context("forkserver")


def pace(rows: int, folder: Path) -> None:
    block = example_table(min(rows, 100_000))
    table = pa.concat_tables([block] * (rows // len(block))).drop_columns("payment_id")
    table = table.add_column(0, "id", pa.array(np.arange(len(table))))
    pyarrow.csv.write_csv(table, folder / "rows.csv")
    Release(folder / "releases", table)
    print(f"{len(table):,} rows by {table.num_columns} columns")
    with postgres_server() as url:
        Release(folder / "first", table.slice(0, 0)).export(url)
        run(
            url,
            "ALTER TABLE shop ADD PRIMARY KEY (id)",
            "CREATE TABLE bare (LIKE shop INCLUDING ALL)",
        )
        run(url, "ALTER TABLE shop SET (autovacuum_enabled = off)")
        copy = ["psql", "-q", url, "-c", r"\copy bare FROM rows.csv (FORMAT csv, HEADER)"]
        export = [sys.executable, "-m", "prefect_synth.deployments.cli", "export", "shop", url]
        timed("A bare COPY", copy, url, folder)
        run(url, "DROP TABLE bare")
        timed("Into the empty table", export, url, folder)
        timed("Replacing those rows", export, url, folder)


def timed(case: str, command: list[str], url: str, folder: Path) -> None:
    data = Path(ask(url, "SHOW data_directory")[0][0])
    server = psutil.Process(int((data / "postmaster.pid").read_text().split()[0]))

    def cpu() -> np.ndarray:
        time.sleep(1)  # A session's time counts once its process has ended.
        own = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([own.ru_utime + own.ru_stime, sum(server.cpu_times()[2:4])])

    secrets = {"PGPASSWORD": PASSWORD, "SYNTH_EXPORT_PASSWORD": PASSWORD}
    before, start = cpu(), time.monotonic()
    subprocess.run(command, cwd=folder, env=os.environ | secrets, check=True, capture_output=True)
    wall = time.monotonic() - start
    client, backend = cpu() - before
    print(f"{case}: {wall:.1f} s; CPU {client:.1f} s in the client, {backend:.1f} s in the server")


def export(folder: Path, version: int, url: str, started) -> None:
    tables = {
        name: {"id": np.arange(rows), "version": np.full(rows, version)}
        for name, rows in TABLES.items()
    }
    tables["orders"]["person"] = np.arange(ORDERS) % PEOPLE
    release = Release(folder, {name: pa.table(own) for name, own in tables.items()})
    started.set()
    release.export(url)


def exported(folder: Path, version: int, url: str, kill_after: float | None = None) -> float | None:
    """How long it took, or None if it was killed first."""
    started = PROCESSES.Event()
    process = PROCESSES.Process(target=export, args=(folder, version, url, started))
    process.start()
    started.wait()
    start = time.monotonic()
    process.join(kill_after)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return None if process.exitcode else time.monotonic() - start


def read(url: str) -> str:
    """Each table in a statement of its own, in one snapshot."""
    queries = [f"SELECT version, count(*) FROM {name} GROUP BY version" for name in TABLES]
    try:
        if url.startswith("duckdb"):
            found = [ask(url, query) for query in queries]
        else:
            with engine(url).connect() as connection:
                if url.startswith("sqlite"):
                    connection.exec_driver_sql("BEGIN")
                else:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                found = [list(map(tuple, connection.exec_driver_sql(query))) for query in queries]
    except (duckdb.Error, sa.exc.DBAPIError):
        return "failed"
    whole = found[0] and found == [[(found[0][0][0], rows)] for rows in TABLES.values()]
    return "whole" if whole else "mixed"


def kills(kind: str, count: int, folder: Path) -> None:
    servers = {"postgres": postgres_server, "mariadb": mariadb_server}
    with servers.get(kind, lambda: nullcontext(f"{kind}:///{folder}/{kind}.db"))() as url:
        run(url, *MIGRATIONS)
        exported(folder, 0, url)
        reads, done, draw = Counter(), threading.Event(), random.Random(0)

        def keep_reading() -> None:
            # No other process can open DuckDB's file while one writes it.
            while kind != "duckdb" and not done.wait(0.05):
                reads[read(url)] += 1

        reader = threading.Thread(target=keep_reading)
        reader.start()
        seconds, killed, version = exported(folder, 1, url), 0, 1
        while killed < count:
            version += 1
            killed += exported(folder, version, url, draw.uniform(0, seconds)) is None
            reads[read(url)] += 1
        exported(folder, -1, url)
        done.set()
        reader.join()
        recovered = ask(url, "SELECT DISTINCT version FROM orders") == [(-1,)]
    print(f"{kind}: {killed} kills; reads {dict(reads)}; the next export worked: {recovered}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["pace", "kills"])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--kinds", nargs="+", default=["postgres", "mariadb", "sqlite", "duckdb"])
    options = parser.parse_args()
    parts = [f"synth.release.export.{part}" for part in ("postgres", "mysql", "sqlite", "duck")]
    PROCESSES.set_forkserver_preload(["__main__", "tests.exports", "pandas", *parts])
    with tempfile.TemporaryDirectory() as folder:
        if options.part == "pace":
            pace(options.rows, Path(folder))
        for kind in options.kinds if options.part == "kills" else []:
            kills(kind, options.kills, Path(folder))


if __name__ == "__main__":
    main()
