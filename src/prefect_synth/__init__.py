"""Scheduled, checked releases of synthetic tables, as Prefect flows."""

import importlib
from typing import TYPE_CHECKING, Any

from synth.errors import GateRefusedError, RejectedError, SourceInvalidError

if TYPE_CHECKING:
    from prefect_synth.flows.approval import approve
    from prefect_synth.flows.release import release
    from prefect_synth.flows.subflows import sample, train
    from prefect_synth.tasks.runtime.results import Published, Sampled, Trained, Waiting

__all__ = [
    "GateRefusedError",
    "Published",
    "RejectedError",
    "Sampled",
    "SourceInvalidError",
    "Trained",
    "Waiting",
    "approve",
    "release",
    "sample",
    "train",
]

# Every Prefect server and worker imports this package, and should not wait for torch.
_IMPORTED_ON_USE = {
    "release": "flows.release",
    "approve": "flows.approval",
    "train": "flows.subflows",
    "sample": "flows.subflows",
    "Published": "tasks.runtime.results",
    "Waiting": "tasks.runtime.results",
    "Trained": "tasks.runtime.results",
    "Sampled": "tasks.runtime.results",
}


def __getattr__(name: str) -> Any:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_IMPORTED_ON_USE[name]}"), name)
