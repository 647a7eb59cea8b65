"""What every stage has in common."""

import functools
import logging
import os
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from prefect_synth.tasks.runtime.failures import drop_expected_tracebacks, plain_failures
from prefect_synth.tasks.runtime.progress import under_way
from prefect_synth.tasks.runtime.surroundings import surroundings
from synth.errors import InputError, OutageError

P = ParamSpec("P")
R = TypeVar("R")

_NAMES: set[str] = set()


def stage(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A Prefect task that is retried after an outage only, stores no result, and leaks no cell.

    `name` says what it does, and completes the sentence "Could not ...".
    """
    _NAMES.add(name)

    def decorate(work: Callable[P, R]) -> Task[P, R]:
        @functools.wraps(work)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            drop_expected_tracebacks()
            logging.getLogger("prefect.task_runs").addFilter(_says_something)
            with under_way(name), surroundings(), plain_failures(name):
                return work(*args, **kwargs)

        delays = _retry_seconds()
        as_task = task(
            name=name,
            task_run_name=name,
            retries=len(delays),
            retry_delay_seconds=delays or None,
            retry_condition_fn=_was_outage,
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        return as_task(guarded)

    return decorate


def _says_something(record: logging.LogRecord) -> bool:
    """Prefect ends each task with a line that does not name it. Twenty bury the log's news."""
    is_stage = getattr(record, "task_name", None) in _NAMES
    return not (is_stage and str(record.msg).startswith("Finished in state"))


def _retry_seconds() -> list[float]:
    try:
        return [float(s) for s in os.environ.get("SYNTH_RETRY_SECONDS", "2,10,30").split(",") if s]
    except ValueError:
        raise InputError("SYNTH_RETRY_SECONDS is a list of waits, such as 2,10,30.") from None


def _was_outage(task: Any, task_run: Any, state: State) -> bool:
    return isinstance(state.data, OutageError)
