"""`synth fit`: a model folder, with no server."""

from typing import Annotated

from typer import Argument

from prefect_synth.deployments.cli.options import Device, Epochs, MaxMinutes, Model, Seed, Source
from prefect_synth.deployments.cli.terminal import console, print_decisions, progress_bars
from prefect_synth.deployments.imports import preload
from synth.errors import InputError
from synth.spec.reading import load_spec
from synth.storage.location import Location


def fit(
    source: Source,
    model_dir: Annotated[str, Argument(help="The folder to save the model in.")],
    model: Model = None,
    seed: Seed = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    device: Device = None,
) -> None:
    """Fit a model on all of SOURCE, with no servers and no checks."""
    spec = load_spec(
        source, model=model, seed=seed, epochs=epochs, max_minutes=max_minutes, device=device
    )
    from synth import tables

    whole = tables.Source(spec.source_on(spec.today()))
    table = tables.bounded_subset(whole, spec.seed, spec.protection.min_rows)
    target = Location(model_dir)
    if target.files.isfile(target.path):  # Saving would fail, after all the training.
        raise InputError(f"{model_dir} is a file. Give a folder to save the model in.")
    preload("synth.synthesizer")
    from synth import Synthesizer

    with progress_bars() as show:
        show("fit the model", 0)
        fitted = Synthesizer.from_spec(spec)
        fitted.fit(table, on_progress=lambda progress: show("fit the model", progress.fraction))
        show("fit the model", 1)
    fitted.save(model_dir)
    print_decisions(fitted.treatments, fitted.relations)
    console.print(f"Saved the {spec.model} model in {model_dir}")
