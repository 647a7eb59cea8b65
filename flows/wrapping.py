"""A flow's work inside context managers, in a form that can be sent to a Dask worker."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def within(work: Callable[P, R], *managers: Callable[[], AbstractContextManager]) -> Callable[P, R]:
    """The outermost first. As a decorator, each would hold a generator, which cannot be pickled."""

    @functools.wraps(work)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with ExitStack() as stack:
            for manager in managers:
                stack.enter_context(manager())
            return work(*args, **kwargs)

    return wrapped
