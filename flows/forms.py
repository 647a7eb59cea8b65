"""Flows that a deployment runs, whose parameters come from a form."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.exceptions import ParameterTypeError

from prefect_synth.tasks.runtime.failures import drop_expected_tracebacks
from prefect_synth.tasks.runtime.outcome import failure_shown
from prefect_synth.tasks.runtime.wording import worded_for_a_form
from synth.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")


class _FormFlow(Flow[P, R]):
    """A wrong value that the form let through is one line in the log, as other bad input is."""

    def validate_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        drop_expected_tracebacks()
        try:
            return super().validate_parameters(parameters)
        except ParameterTypeError as error:
            _heading, *faults = str(error).split("\n - ")
            raise InputError("; ".join(faults)) from None


def form_flow(name: str, **options: Any) -> Callable[[Callable[P, R]], Flow[P, R]]:
    def decorate(work: Callable[P, R]) -> Flow[P, R]:
        shown = worded_for_a_form()(failure_shown()(work))
        return _FormFlow(shown, name=name, persist_result=False, retries=0, **options)

    return decorate
