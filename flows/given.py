"""Flows that a user's own flow calls with a spec."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from prefect import Flow

from prefect_synth.flows.wrapping import within
from prefect_synth.tasks.runtime.outcome import failure_shown
from synth.errors import InputError
from synth.spec.reading import load_spec
from synth.spec.whole import Spec

P = ParamSpec("P")
R = TypeVar("R")

# A Prefect server refuses a run whose parameters pass 512 KiB, and its owner may set less.
_MAX_STORED_BYTES = 64 * 1024

GivenSpec = Spec | dict[str, Any] | str | Path
"""A Spec, a dict of its keys, or the path of a YAML spec or of the source itself."""


def as_spec(given: GivenSpec) -> Spec:
    if isinstance(given, Spec):
        return given
    if isinstance(given, dict):
        return Spec.parse(given)
    if isinstance(given, str | Path):
        return load_spec(str(given))
    raise InputError(f"Give a dict, a path or a Spec, not a {type(given).__name__}.")


class _SpecFlow(Flow[P, R]):
    """Prefect stores and logs a flow's parameters, and a bad spec can hold a password or rows."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        try:
            as_spec(parameters.get("spec", ""))
        except InputError:
            parameters = parameters | {"spec": "(not a valid spec)"}
        if parameters.get("note"):
            parameters = parameters | {"note": "(in MLflow)"}
        stored = super().serialize_parameters(parameters)
        # The flow is handed its spec in this process, so the stored copy is only for show.
        return {key: _shortened(value) for key, value in stored.items()}

    def validate_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return super().validate_parameters(parameters | {"spec": as_spec(parameters["spec"])})


def _shortened(value: Any) -> Any:
    is_long = len(json.dumps(value)) > _MAX_STORED_BYTES
    return "(too long to show)" if is_long else value


def spec_flow(work: Callable[P, R]) -> Flow[P, R]:
    return _SpecFlow(within(work, failure_shown), persist_result=False, retries=0)
