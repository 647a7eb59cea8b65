"""Expected failures. Each message names the cause and the remedy, and holds no cell value."""

from typing import Any


class SynthError(Exception):
    """A failure that the command line reports in a line or two, with no traceback."""

    exit_code = 1


class InputError(SynthError, ValueError):
    """Bad usage, a bad spec or an input file that cannot be used."""

    exit_code = 2


class SourceInvalidError(SynthError):
    """The source failed validation."""

    exit_code = 3


class GateRefusedError(SynthError):
    """The synthetic table is not fit to publish. `verdict` is the gate's `Verdict`, which lists
    each failed check. It is not annotated as one, because the gate imports this module."""

    exit_code = 4

    def __init__(self, message: str, verdict: Any = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class RejectedError(SynthError):
    """A person has rejected the release that this source, spec and seed make."""

    exit_code = 4


class OutageError(SynthError):
    """A server, a store or a worker is away. Nothing else is worth another try."""


class UnknownColumnError(InputError):
    """A condition names a column that the model does not have."""


class NotFittedError(SynthError):
    """A synthesizer was used before `fit`."""


class TrainingError(SynthError):
    """Training or sampling diverged."""
