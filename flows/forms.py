"""Flows that a deployment runs, whose parameters come from a form."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.events import emit_event
from prefect.exceptions import ParameterTypeError
from prefect.runtime import flow_run

from prefect_synth.flows.wrapping import within
from prefect_synth.tasks.runtime.failures import drop_expected_tracebacks
from prefect_synth.tasks.runtime.outcome import failure_shown
from prefect_synth.tasks.runtime.wording import worded_for_a_form
from synth.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")
LEFT = "synth.run.left"


class _FormFlow(Flow[P, R]):
    """A wrong value that the form let through is one line in the log, as other bad input is."""

    def validate_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        drop_expected_tracebacks()
        try:
            return super().validate_parameters(parameters)
        except ParameterTypeError as error:
            _heading, *faults = str(error).split("\n - ")
            raise InputError("; ".join(faults)) from None


@contextmanager
def _leaving() -> Iterator[None]:
    """Tell the automations for silent runs that no heartbeat is due. The run's next state is not
    enough: Prefect holds the states of a newly scheduled run back from them for 15 minutes."""
    try:
        yield
    finally:
        emit_event(LEFT, {"prefect.resource.id": f"prefect.flow-run.{flow_run.id}"})


def form_flow(name: str, **options: Any) -> Callable[[Callable[P, R]], Flow[P, R]]:
    def decorate(work: Callable[P, R]) -> Flow[P, R]:
        shown = within(work, _leaving, worded_for_a_form, failure_shown)
        return _FormFlow(shown, name=name, persist_result=False, retries=0, **options)

    return decorate
