"""What every stage has in common."""

import functools
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import MissingContextError
from prefect.states import State

from prefect_synth.tasks.failures import OutageError, plain_failures
from prefect_synth.tasks.progress import report
from synth.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")


class _RunLog(logging.Handler):
    """Shows what the library and the stages log on the page of the run that they are in."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(MissingContextError):
            get_run_logger().log(record.levelno, "%s", record.getMessage())


logging.getLogger("synth").addHandler(_RunLog())
logging.getLogger("synth").setLevel(logging.INFO)


def stage(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A Prefect task that is retried after an outage only, stores no result, and leaks no cell.

    `name` says what it does, and completes the sentence "Could not ...".
    """

    def decorate(work: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(work)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            report(name, 0.0)
            with plain_failures(name):
                result = work(*args, **kwargs)
            report(name, 1.0)
            return result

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
        return cast(Callable[P, R], as_task(guarded))

    return decorate


def _retry_seconds() -> list[float]:
    try:
        return [float(s) for s in os.environ.get("SYNTH_RETRY_SECONDS", "2,10,30").split(",") if s]
    except ValueError:
        raise InputError("SYNTH_RETRY_SECONDS is a list of waits, such as 2,10,30.") from None


def _was_outage(task: Any, task_run: Any, state: State) -> bool:
    return isinstance(state.data, OutageError)
