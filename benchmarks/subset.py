"""Release a PostgreSQL database of 100 million rows, and report the peak memory.

    python benchmarks/subset.py fill postgresql://me@127.0.0.1/empty      # 5 GB on the server
    python benchmarks/subset.py release postgresql://me@127.0.0.1/empty [ROOTS]

With no ROOTS, the subset is the one that is taken by itself.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import sqlalchemy as sa
import yaml

CUSTOMERS, ORDERS = 10_000_000, 90_000_000
FILL = f"""
    SELECT setseed(0);
    CREATE UNLOGGED TABLE customers AS SELECT i AS id, 18 + (random() * 60)::int AS age,
        (ARRAY['basic', 'plus', 'gold'])[1 + (random() ^ 2 * 2.49)::int] AS tier
        FROM (SELECT generate_series(1, {CUSTOMERS}) AS i) AS numbers;
    CREATE UNLOGGED TABLE orders AS SELECT i AS id,
        1 + floor(random() * {CUSTOMERS})::int AS customer_id,
        1 + (random() * random() * 500)::int AS amount, random() < 0.3 AS is_gift
        FROM (SELECT generate_series(1, {ORDERS}) AS i) AS numbers;
    ANALYZE;
"""
TABLES = {
    "customers": {"key": "id"},
    "orders": {"key": "id", "parents": {"customer_id": "customers"}},
}


def fill(url: str) -> None:
    with sa.create_engine(url).begin() as connection:
        connection.exec_driver_sql(FILL)


def release(url: str, roots: str | None = None) -> None:
    spec = {"source": url, "root": "customers", "tables": TABLES}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.yaml").write_text(
            yaml.safe_dump(spec | ({"subset": int(roots)} if roots else {}))
        )
        home = os.environ | {"SYNTH_HOME": f"{folder}/home"}
        with subprocess.Popen(["synth", "release", "spec.yaml"], cwd=folder, env=home) as run:
            peak = 0
            while run.poll() is None:
                peak = max(peak, _resident(run.pid))
                time.sleep(0.2)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"exit status {run.returncode}, {used.ru_utime + used.ru_stime:.0f} CPU seconds")
    largest = used.ru_maxrss * 1024
    print(f"peak of all its processes {peak / 1e9:.2f} GB, of the largest {largest / 1e9:.2f} GB")


def _resident(pid: int) -> int:
    with suppress(psutil.Error):
        own = psutil.Process(pid)
        return sum(one.memory_info().rss for one in [own, *own.children(recursive=True)])
    return 0


if __name__ == "__main__":
    {"fill": fill, "release": release}[sys.argv[1]](*sys.argv[2:])
