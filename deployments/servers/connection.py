"""Which Prefect server a command talks to, and how to start one over SYNTH_HOME."""

import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx
from filelock import FileLock, Timeout

from prefect_synth.deployments.servers.service import HOST, Service, free_port
from prefect_synth.tasks.runtime.home import home, home_path
from prefect_synth.tasks.runtime.imports import preload
from synth.errors import InputError, SynthError

STACK_FILE, STACK_LOCK = "up.json", "up.lock"
# The catalog is for the UI, and filling it imports every plugin. Saving a block adds its type.
_NO_BLOCK_CATALOG = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
}


@contextmanager
def prefect_api(
    meanwhile: str = "prefect.flows", then: Callable[[], None] = lambda: None
) -> Iterator[str | None]:
    """Use the user's own server, or else `synth up`'s, or else a private one for this block.

    Yields the address of its UI, if it has one. The module `meanwhile` is imported while a
    private server starts, and `then` is called while it is still waited for: each takes seconds.
    """
    # Prefect would print a traceback for each expected error. The run's page still gets its logs.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    preload("prefect.settings")
    from prefect.settings import get_current_settings, temporary_settings

    if get_current_settings().api.url:
        _check_reachable()
        preload(meanwhile)
        yield get_current_settings().ui_url
        return
    with ExitStack() as stack:
        if running := _running_stack():
            url, password = running["prefect"], running["password"]
            os.environ.setdefault("MLFLOW_TRACKING_URI", running["mlflow"])
            preload(meanwhile)
        else:
            # Every user of this machine can reach loopback, but only one can read SYNTH_HOME.
            port, password = free_port(), f"synth:{secrets.token_hex()}"
            private = {"PREFECT_SERVER_API_AUTH_STRING": password, **_NO_BLOCK_CATALOG}
            url, _ = stack.enter_context(prefect_server(port, private, meanwhile, False, then))
        connection = {"PREFECT_API_URL": f"{url}/api", "PREFECT_API_AUTH_STRING": password}
        stack.enter_context(temporary_settings(connection))  # type: ignore[arg-type]
        stack.callback(flush_prefect)
        yield url if running else None


@contextmanager
def prefect_server(
    port: int,
    environment: Mapping[str, str],
    meanwhile: str,
    has_ui: bool,
    then: Callable[[], None] = lambda: None,
) -> Iterator[tuple[str, Service]]:
    """A server on loopback over SYNTH_HOME's database. With no UI it has no scheduler either."""
    url, folder = f"http://{HOST}:{port}", home() / "prefect"
    app = f"{__package__}.apps:{'app_with_ui' if has_ui else 'private_app'}"
    command = ["uvicorn", "--factory", app, "--host", HOST, "--port", str(port)]
    command += ["--log-level", "warning", "--timeout-graceful-shutdown", "2"]
    settings = {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url,
        "PREFECT_SERVER_UI_ENABLED": str(has_ui),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    with ExitStack() as stack:
        with FileLock(home() / "prefect.lock"):  # Two servers cannot migrate one database at once.
            server = stack.enter_context(Service("prefect", command, {**settings, **environment}))
            preload(meanwhile)
            then()
            server.wait_for(f"{url}/api/health")
        yield url, server


def has_lasting_server() -> bool:
    """Whether `prefect_api` would find a server, and start none."""
    from prefect.settings import get_current_settings

    return bool(_running_stack() or get_current_settings().api.url)


def _running_stack() -> dict[str, Any] | None:
    if not (home_path() / STACK_FILE).exists():
        return None
    try:
        with FileLock(home() / STACK_LOCK, timeout=0):
            return None  # `synth up` was killed, and left its file.
    except Timeout:
        return dict(json.loads((home() / STACK_FILE).read_text()))


def _check_reachable() -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        raise InputError(
            f"The Prefect server answered {error.response.status_code}. "
            "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING."
        ) from None
    except (httpx.HTTPError, RuntimeError):
        raise SynthError(
            "The Prefect server is unreachable. Start it, or unset PREFECT_API_URL."
        ) from None


def flush_prefect() -> None:
    """Send the last logs and task states while the server is still there to take them."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
