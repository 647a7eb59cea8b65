"""Settings of the whole process that a stage needs, and that its host gets back afterwards."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from prefect_synth.tasks.runtime.wording import worded
from synth.errors import InputError

QUIET_TOOLS = {
    # Without these, MLflow, Prefect and Great Expectations would report to their makers.
    "DO_NOT_TRACK": "true",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    # A stage retries an outage as a whole. MLflow's own seven tries would take four minutes each.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
}


def check_platform() -> None:
    if sys.platform == "win32":
        raise InputError(
            "Windows is not supported: releases rely on POSIX locks, links and file modes. Use WSL."
        )


@contextmanager
def quiet_tools() -> Iterator[None]:
    """Set those of QUIET_TOOLS that the user has not."""
    added = {name: value for name, value in QUIET_TOOLS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


class _RunLog(logging.Handler):
    """Shows what the library and the stages log on the page of the run that they are in."""

    def emit(self, record: logging.LogRecord) -> None:
        from prefect import get_run_logger
        from prefect.exceptions import MissingContextError

        try:
            get_run_logger().log(record.levelno, "%s", worded(record.getMessage()))
        except MissingContextError:  # Another thread of the host is using the library.
            logging.getLogger().handle(record)


@contextmanager
def _diverted(name: str, handler: logging.Handler, level: int) -> Iterator[None]:
    """Send a package's log to `handler` in place of the host's root logger."""
    logger = logging.getLogger(name)
    before = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(level)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]


class _Surroundings:
    """Stages can overlap in threads, so the first in sets things up and the last out undoes it."""

    def __init__(self) -> None:
        self._lock, self._stages, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        check_platform()
        with self._lock:
            if not self._stages:
                self._undo.enter_context(quiet_tools())
                self._undo.enter_context(_diverted("synth", _RunLog(), logging.INFO))
                # Its errors quote cells.
                silent = _diverted("great_expectations", logging.NullHandler(), logging.CRITICAL)
                self._undo.enter_context(silent)
            self._stages += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stages -= 1
            if not self._stages:
                self._undo.close()


_SURROUNDINGS = _Surroundings()


def surroundings() -> _Surroundings:
    """Tasks call this, since Dask pickles a task's globals and cannot pickle a lock."""
    return _SURROUNDINGS
