"""Learn a table, and draw synthetic rows like it."""

from typing import TYPE_CHECKING, Any

from synth.errors import InputError, NotFittedError, SourceInvalidError, SynthError, TrainingError
from synth.progress import Progress

if TYPE_CHECKING:
    from synth.synthesizer import Synthesizer

__all__ = [
    "InputError",
    "NotFittedError",
    "Progress",
    "SourceInvalidError",
    "SynthError",
    "Synthesizer",
    "TrainingError",
]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `synth --help` and a Prefect server should not pay.
    if name == "Synthesizer":
        from synth.synthesizer import Synthesizer

        return Synthesizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
