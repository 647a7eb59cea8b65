"""`synth audit`: the strong membership test, with no server."""

from prefect_synth.deployments.cli.options import (
    AsJson,
    Device,
    Epochs,
    MaxMinutes,
    Model,
    Person,
    Seed,
    Source,
)
from prefect_synth.deployments.cli.reading import tables_to_learn
from prefect_synth.deployments.cli.terminal import notices, progress_bars
from prefect_synth.tasks.runtime.imports import preload
from synth.progress import Progress
from synth.spec.reading import load_spec


def audit(
    source: Source,
    model: Model = None,
    person: Person = None,
    seed: Seed = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Test how well an attacker tells who is in SOURCE, from synthetic rows or the model."""
    budget = {"epochs": epochs, "max_minutes": max_minutes, "device": device}
    spec = load_spec(source, model=model, person=person, seed=seed, **budget)
    tables = tables_to_learn(spec)
    preload("synth.release.audit")
    from synth.release.audit import audit as run_audit

    begun = set()
    with progress_bars(notices) as show:

        def on_progress(progress: Progress) -> None:
            if not notices.is_terminal and progress.step not in begun:
                notices.print(f"Fitting model {progress.step}.")
            begun.add(progress.step)
            show("fit models and attack them", progress.fraction)

        found = run_audit(tables, spec, shares=spec.shares, on_progress=on_progress)
    print(found.model_dump_json(indent=2) if as_json else "\n".join(found.describe()))
