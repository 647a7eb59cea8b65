"""Learn a table, draw synthetic rows like it, and evaluate them."""

import importlib
from typing import TYPE_CHECKING, Any

from synth.errors import InputError, NotFittedError, SourceInvalidError, SynthError, TrainingError
from synth.progress import Progress

if TYPE_CHECKING:
    from synth.release.evaluation import evaluate
    from synth.spec.whole import Spec
    from synth.synthesizer import DatabaseSynthesizer, Synthesizer

__all__ = [
    "DatabaseSynthesizer",
    "InputError",
    "NotFittedError",
    "Progress",
    "SourceInvalidError",
    "Spec",
    "SynthError",
    "Synthesizer",
    "TrainingError",
    "evaluate",
]

# Importing torch takes seconds, which `synth --help` and a Prefect server should not pay.
_IMPORTED_ON_USE = {
    "DatabaseSynthesizer": "synth.synthesizer",
    "Spec": "synth.spec.whole",
    "Synthesizer": "synth.synthesizer",
    "evaluate": "synth.release.evaluation",
}


def __getattr__(name: str) -> Any:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_IMPORTED_ON_USE[name]), name)
