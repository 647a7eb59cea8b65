"""A server or a worker in a process of its own, which ends when this one does."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import httpx

from prefect_synth.tasks.runtime.home import home
from synth.errors import InputError, SynthError

HOST = "127.0.0.1"
START_SECONDS = 300
GRACE_SECONDS = 20


class Service:
    """Runs `python -m MODULE ARGUMENT...`, with its output in SYNTH_HOME/logs/NAME.log."""

    def __init__(self, name: str, module: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name, self.log = name, home() / "logs" / f"{name}.log"
        self.log.parent.mkdir(exist_ok=True)
        tether = [sys.executable, "-I", str(Path(__file__).with_name("tether.py"))]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*tether, str(GRACE_SECONDS), sys.executable, "-m", *module],
                cwd=self.log.parent,  # `-m` would import the modules in the user's folder.
                env={**os.environ, **environment},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches only us, so we can stop them in order.
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise SynthError(f"The {self.name} process stopped. {self.log} says why.")

    def wait_for(self, health_url: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while time.monotonic() < deadline:
                self.check_alive()
                try:
                    if client.get(health_url).is_success:
                        return
                except httpx.TransportError:
                    pass
                time.sleep(0.1)
        raise SynthError(f"The {self.name} process did not answer. {self.log} says why.")


def free_port(wanted: int = 0) -> int:
    """`wanted` if nothing listens on it, or with 0 any free port."""
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise InputError(f"Port {wanted} is in use. Choose another with --port.") from None
