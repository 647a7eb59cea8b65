"""Scheduled, checked releases of synthetic tables, as Prefect flows."""

import importlib
from typing import TYPE_CHECKING, Any

from synth.errors import GateRefusedError, SourceInvalidError

if TYPE_CHECKING:
    from prefect_synth.flows.release import release
    from prefect_synth.flows.subflows import sample, train
    from prefect_synth.tasks.runtime.results import Published, Sampled, Trained

__all__ = [
    "GateRefusedError",
    "Published",
    "Sampled",
    "SourceInvalidError",
    "Trained",
    "release",
    "sample",
    "train",
]

# Every Prefect server and worker imports this package, and should not wait for torch.
_IMPORTED_ON_USE = {
    "release": "flows.release",
    "train": "flows.subflows",
    "sample": "flows.subflows",
    "Published": "tasks.runtime.results",
    "Trained": "tasks.runtime.results",
    "Sampled": "tasks.runtime.results",
}


def __getattr__(name: str) -> Any:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_IMPORTED_ON_USE[name]}"), name)
