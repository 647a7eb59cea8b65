"""A real MariaDB server on loopback, which asks for a password."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.postgres import PASSWORD

_SETUP = f"""
CREATE DATABASE IF NOT EXISTS tests;
CREATE USER tests@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON *.* TO tests@'127.0.0.1' WITH GRANT OPTION;
"""


@contextmanager
def mariadb_server():
    """Yields the URL of its one database."""
    server = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not server:
        pytest.skip("needs `mariadbd` on the PATH (Debian: mariadb-server-core)")
    pytest.importorskip("pymysql")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        shared = ["--no-defaults", f"--datadir={folder}/data", "--skip-name-resolve"]
        shared += ["--innodb-log-file-size=16M", *(["--user=root"] if os.geteuid() == 0 else [])]
        subprocess.run(
            ["mariadb-install-db", *shared, "--skip-test-db"], check=True, capture_output=True
        )
        Path(folder, "setup.sql").write_text(_SETUP)
        own = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        own += [f"--init-file={folder}/setup.sql", "--character-set-server=utf8mb4"]
        own += ["--default-time-zone=+09:00", "--innodb-flush-log-at-trx-commit=0"]
        log = Path(folder, "log")
        with (
            log.open("w") as file,
            subprocess.Popen([server, *shared, *own], stderr=file) as process,
        ):
            try:
                while "ready for connections" not in log.read_text():
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.05)
                yield f"mysql+pymysql://tests@127.0.0.1:{port}/tests"
            finally:
                process.kill()
