"""Where mapped tasks run."""

from typing import Any

from prefect.task_runners import TaskRunner

from synth.errors import InputError, OutageError

WAIT_SECONDS = 10


def dask_runner(address: str) -> TaskRunner[Any]:
    """Refuses a cluster that would leave its tasks waiting for ever."""
    try:
        from distributed import Client
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError('Dask needs an extra: in a clone, pip install ".[dask]".') from None
    try:
        with Client(address, timeout=WAIT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except (OSError, ValueError):
        raise OutageError(f"No Dask scheduler with a worker answers at {address}.") from None
    return DaskTaskRunner(address=address)
