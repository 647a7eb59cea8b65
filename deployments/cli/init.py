"""`synth init`: a first spec."""

from prefect_synth.deployments.cli.options import Person, Source
from prefect_synth.deployments.cli.reading import password_of
from synth.spec.reading import load_spec


def init(source: Source, person: Person = None) -> None:
    """Print a commented spec, with each column's guessed role and why."""
    spec = load_spec(source, person=person)
    from synth.drafts import draft_spec

    print(draft_spec(spec, password_of(spec)), end="")
