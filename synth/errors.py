"""Expected failures. Each message names the cause and the remedy, and holds no cell value."""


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
    """The synthetic table is not fit to publish."""

    exit_code = 4


class NotFittedError(SynthError):
    """A synthesizer was used before `fit`."""


class TrainingError(SynthError):
    """Training or sampling diverged."""
