"""A real PostgreSQL server on loopback, which asks for a password."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "p@ss/w:rd-MARKER"


@contextmanager
def postgres_server():
    """Yields the URL of its one database."""
    if not shutil.which("initdb"):
        pytest.skip("needs PostgreSQL's `initdb` on the PATH (conda-forge: postgresql)")
    pytest.importorskip("psycopg")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        access = ["--username=tests", "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", *access, "data")
        settings = f"-F -h 127.0.0.1 -p {port} -k '' -c timezone=Asia/Tokyo"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-t", "300", "-o", settings)
        try:
            yield f"postgresql://tests@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
