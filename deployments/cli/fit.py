"""`synth fit`: a model folder, with no server."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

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
from synth.spec.whole import Spec
from synth.storage.location import Location

if TYPE_CHECKING:
    from synth.dataset.keys import Tables
    from synth.fitting.decisions import DatasetDecisions
    from synth.sources.sql_schema import DeclaredSchema


def fit(
    source: Source,
    model_dir: Annotated[str, Argument(help="The folder to save the model in.")],
    model: Model = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="A column to learn with more care.")
    ] = None,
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
        target=target,
        person=person,
        epsilon=epsilon,
        seed=seed,
        epochs=epochs,
        max_minutes=max_minutes,
        device=device,
    )
    folder = Location(model_dir)
    if folder.files.isfile(folder.path):  # Saving would fail, after all the training.
        raise InputError(f"{model_dir} is a file. Give a folder to save the model in.")
    from synth.release.store import check_outside_stores

    check_outside_stores(folder)
    tables = tables_to_learn(spec, sources := todays_tables(spec))
    preload("synth.synthesizer.engine")
    from synth.dataset.opening import declared_schema
    from synth.synthesizer.engine import Engine

    declared, decisions = declared_schema(sources), None
    if target is not None and not spec.protection.epsilon:  # A private fit checks it by name.
        decisions = _with_target(tables, spec, declared)
    with progress_bars() as show:
        show("fit the model", 0)
        engine = Engine(spec).fit(
            tables,
            decisions=decisions,
            declared=declared,
            on_progress=lambda p: show("fit the model", p.fraction),
        )
        show("fit the model", 1)
    engine.save(model_dir)
    print_decisions(engine.treatments, engine.relations)
    console.print(f"Saved the {spec.model} model in {model_dir}")


def _with_target(
    tables: "Tables", spec: Spec, declared: "DeclaredSchema | None"
) -> "DatasetDecisions":
    """The fit's decisions, made first so that a mistyped target is refused and not ignored."""
    from synth.fitting.deciding import decide_dataset
    from synth.fitting.declared.deciding import with_declared
    from synth.metrics.scorecard import check_target

    decisions = with_declared(decide_dataset(tables, spec), declared, tables)
    check_target(tables, spec.target, decisions)
    return decisions
