"""Scores that do not depend on each other, worked out at the same time."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

from threadpoolctl import ThreadpoolController

from synth.metrics.predictors import quiet_fits


@contextmanager
def second_thread() -> Iterator[Executor]:
    """For large matrix products, which free the interpreter for the caller's many small fits.

    Each of the two gets half of the libraries' threads, which would otherwise spin against each
    other. Warning filters are the whole process's, so they are set around both.
    """
    pools, context = ThreadpoolController(), copy_context()
    half = max(1, min((pool["num_threads"] for pool in pools.info()), default=1) // 2)

    def log_as_the_caller() -> None:
        for variable, value in context.items():
            variable.set(value)

    with quiet_fits(), pools.limit(limits=half):
        thread = ThreadPoolExecutor(1, "score", log_as_the_caller)
        try:
            yield thread
        finally:
            thread.shutdown(cancel_futures=True)
