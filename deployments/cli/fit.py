"""`synth fit`: a model folder, with no server."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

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
from prefect_synth.deployments.cli.reading import password_of
from prefect_synth.deployments.cli.terminal import console, print_decisions, progress_bars
from prefect_synth.deployments.imports import preload
from synth.errors import InputError
from synth.progress import OnProgress
from synth.spec.reading import load_spec
from synth.spec.whole import Spec
from synth.storage.location import Location

if TYPE_CHECKING:
    from prefect_synth.tasks.runtime.writing import AnyModel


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
    from synth.tables.related.sources import open_tables

    sources, target = open_tables(spec, spec.today(), password_of(spec)), Location(model_dir)
    if target.files.isfile(target.path):  # Saving would fail, after all the training.
        raise InputError(f"{model_dir} is a file. Give a folder to save the model in.")
    preload("synth.synthesizer.opening")
    from synth.release.store import check_outside_stores

    check_outside_stores(target)
    with progress_bars() as show:
        show("fit the model", 0)
        fitted = _fitted(spec, sources, lambda progress: show("fit the model", progress.fraction))
        show("fit the model", 1)
    fitted.save(model_dir)
    print_decisions(fitted.treatments, fitted.relations)
    console.print(f"Saved the {spec.model} model in {model_dir}")


def _fitted(spec: Spec, sources: Mapping[str, Any], on_progress: OnProgress) -> "AnyModel":
    from synth import DatabaseSynthesizer, Synthesizer
    from synth.fitting.noisy.people import check_size
    from synth.tables import bounded_subset
    from synth.tables.related.sources import is_related

    if is_related(spec, {name: source.schema for name, source in sources.items()}):
        tables = {name: source.read() for name, source in sources.items()}
        return DatabaseSynthesizer.from_spec(spec).fit(tables, on_progress=on_progress)
    (source,) = sources.values()
    if spec.protection.epsilon:  # A subset's size would follow from the private number of rows.
        check_size(source.rows, len(source.schema))
        table = source.read()
    else:
        table = bounded_subset(source, spec.seed, spec.protection.min_rows)
    return Synthesizer.from_spec(spec).fit(table, on_progress=on_progress)
