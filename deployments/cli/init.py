"""`synth init`: a first spec."""

from prefect_synth.deployments.cli.options import Source
from synth.spec.reading import load_spec


def init(source: Source) -> None:
    """Print a commented spec, with each column's guessed role and why."""
    spec = load_spec(source)
    from synth.fitting.draft import draft_spec

    print(draft_spec(spec), end="")
