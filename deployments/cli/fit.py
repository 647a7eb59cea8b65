"""`synth fit`: a model folder, with no server."""

from typing import Annotated

from typer import Argument

from prefect_synth.deployments.cli.options import (
    Device,
    Epochs,
    Epsilon,
    MaxMinutes,
    Model,
    Person,
    Seed,
    Source,
)
from prefect_synth.deployments.cli.reading import tables_to_learn, todays_tables
from prefect_synth.deployments.cli.terminal import console, print_decisions, progress_bars
from prefect_synth.tasks.runtime.imports import preload
from synth.errors import InputError
from synth.spec.reading import load_spec
from synth.storage.location import Location


def fit(
    source: Source,
    model_dir: Annotated[str, Argument(help="The folder to save the model in.")],
    model: Model = None,
    person: Person = None,
    epsilon: Epsilon = None,
    seed: Seed = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    device: Device = None,
) -> None:
    """Fit a model on all of SOURCE, with no servers and no checks."""
    spec = load_spec(
        source,
        model=model,
        person=person,
        epsilon=epsilon,
        seed=seed,
        epochs=epochs,
        max_minutes=max_minutes,
        device=device,
    )
    target = Location(model_dir)
    if target.files.isfile(target.path):  # Saving would fail, after all the training.
        raise InputError(f"{model_dir} is a file. Give a folder to save the model in.")
    from synth.release.store import check_outside_stores

    check_outside_stores(target)
    tables = tables_to_learn(spec, sources := todays_tables(spec))
    preload("synth.synthesizer.engine")
    from synth.dataset.opening import declared_schema
    from synth.synthesizer.engine import Engine

    with progress_bars() as show:
        show("fit the model", 0)
        engine = Engine(spec).fit(
            tables,
            declared=declared_schema(sources),
            on_progress=lambda p: show("fit the model", p.fraction),
        )
        show("fit the model", 1)
    engine.save(model_dir)
    print_decisions(engine.treatments, engine.relations)
    console.print(f"Saved the {spec.model} model in {model_dir}")
